// Which benchmarks a speed-up is made of. Each counts alike, however many windows it has: in a
// sweep the slowest size has the fewest. So what only prepares another benchmark must not count at
// all.
#pragma once

#include <vector>

#include "analysis/verdict/judge.h"

namespace gaia::analysis {

// Those of the benchmarks that are a warm-up, a first step, an estimate or a tuner's trial for
// another of them.
std::vector<std::size_t> find_warm_ups(const JudgedRun& run, const std::vector<std::size_t>& among);

// Among what the report has set aside.
void list_warm_ups(Report& report, const std::vector<std::size_t>& warm_ups);

}  // namespace gaia::analysis
