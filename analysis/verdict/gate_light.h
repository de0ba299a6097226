// Holds the candidate's times against the least that the card allows.
#pragma once

#include "analysis/report/report.h"

namespace gaia::analysis {

// Adds a check, and a warning if a workload took less. The workloads have their speed-ups.
void judge_speed_of_light(Report& report);

}  // namespace gaia::analysis
