#pragma once

#include <optional>
#include <span>
#include <vector>

#include "analysis/report.h"
#include "analysis/statistics.h"
#include "analysis/windows.h"

namespace gaia::analysis {

std::vector<double> reported_times_us(const Benchmark& benchmark);

// One for each benchmark, with keys that are unique among them.
std::vector<BenchmarkSummary> summarize(std::span<const Benchmark> benchmarks,
                                        const Symbols& symbols);

}  // namespace gaia::analysis
