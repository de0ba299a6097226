// A benchmark's time with its noise, and the speed-up between two such times.
//
// A run's windows show only the noise within that run. Two runs also differ by their clocks and by
// where their memory lies, so each interval is widened by a fixed allowance for that.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "analysis/inference/windows.h"
#include "analysis/report/report.h"

namespace gaia::analysis {

struct BenchmarkTime {
  double us = 0;
  std::optional<Speedup::Interval> interval;  // none for one window without device times
  // The harness fills a window with as many calls as fit, so the time is that of one launch.
  bool is_per_launch = false;
};

// Of some of a benchmark's windows. Nothing where none of them has a positive time.
std::optional<BenchmarkTime> time_of(const Benchmark& benchmark, const Symbols& symbols,
                                     std::span<const Window* const> windows);
std::optional<BenchmarkTime> time_of(const Benchmark& benchmark, const Symbols& symbols);

// The candidate's, in a gate that passed.
std::optional<BenchmarkTime> time_of(const Speedup& gate);

// Nothing where the times are per launch, and a launch is not the same part of a call in both.
std::optional<Speedup> speedup_between(const BenchmarkTime& baseline,
                                       const BenchmarkSummary& of_baseline,
                                       const BenchmarkTime& candidate,
                                       const BenchmarkSummary& of_candidate);

inline constexpr const char* kUncountedCalls =
    "the harness chooses how many calls a window holds, and the kernels differ, so the calls "
    "cannot "
    "be counted; time a fixed number of them";

// The geometric mean of at least one.
Speedup mean_of_pairs(std::span<const Speedup> pairs, std::string baseline);

}  // namespace gaia::analysis
