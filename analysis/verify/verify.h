#pragma once

#include "analysis/judge.h"

namespace gaia::analysis {

// Judges all the runs that `verify` has made.
Report judge_verified(const Model& model, const Options& options);

}  // namespace gaia::analysis
