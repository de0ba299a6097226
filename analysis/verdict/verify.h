#pragma once

#include "analysis/verdict/judge.h"

namespace gaia::analysis {

// Judges all the runs that `verify` has made. The benchmarks are the first run's.
JudgedRun judge_verified(const Model& model, const Options& options);

}  // namespace gaia::analysis
