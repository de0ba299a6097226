// The times of the plain and the fenced run, set against each other and against a reference's.
#pragma once

#include "analysis/verdict/judge.h"

namespace gaia::analysis {

// The least ratio of the fenced time to the reported one that is a `sync-collapse`.
inline constexpr double kCollapseRatio = 1.2;

// Sets each benchmark's two times from those runs, and adds `sync-collapse`. Either may be null.
void apply_fenced_times(JudgedRun& first, const Run* plain, const Run* fenced,
                        const Symbols& symbols, const Options& options);

// The finding, as an error where the benchmark has an error of order.
Finding describe_collapse(const Report& report, std::size_t benchmark, double reported_us,
                          double fenced_us);

// Both have their fenced times. Where no speed-up can be given, a note says why.
void apply_speedup(JudgedRun& program, const JudgedRun& reference, const Symbols& symbols,
                   const Options& options);

}  // namespace gaia::analysis
