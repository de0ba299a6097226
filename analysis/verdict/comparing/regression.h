// `compare --fail-below`: a speed-up, held to the least that the operator accepts.
#pragma once

#include <map>

#include "analysis/report/report.h"

namespace gaia::analysis {

// Adds an error where the whole interval of the mean is below `least`, and a warning for each
// benchmark of which only its own is. Adds a cause where the noise hides the answer.
void hold_to_least(Report& report, double least, const Speedup& mean,
                   const std::map<std::size_t, Speedup>& by_benchmark);

}  // namespace gaia::analysis
