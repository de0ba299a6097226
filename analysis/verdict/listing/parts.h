// How a run's benchmarks are listed. None of this bears on a verdict.
#pragma once

#include "analysis/verdict/judge.h"

namespace gaia::analysis {

// Marks the benchmarks that only serve another, and numbers the sweeps among the rest.
void assign_parts(JudgedRun& run, const Symbols& symbols);

}  // namespace gaia::analysis
