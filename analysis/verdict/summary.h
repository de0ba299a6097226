#pragma once

#include <optional>
#include <span>
#include <vector>

#include "analysis/inference/windows.h"
#include "analysis/report/report.h"
#include "analysis/report/statistics.h"

namespace gaia::analysis {

// One for each benchmark, with keys that are unique among them.
std::vector<BenchmarkSummary> summarize(std::span<const Benchmark> benchmarks,
                                        const Symbols& symbols);

}  // namespace gaia::analysis
