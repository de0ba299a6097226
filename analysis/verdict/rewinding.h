// Rewind: puts a kernel's buffers back as they were before its first launch, and times it again.
#pragma once

#include <vector>

#include "analysis/verdict/judge.h"
#include "trace/plan.h"

namespace gaia::analysis {

// One for each `work-collapse` of the first run.
std::vector<trace::RewindPlan> plan_rewinds(const JudgedRun& first, const Symbols& symbols);

// Makes each an error, with the true time as `actual_us`, or takes it back. `rewound` may be null.
void apply_rewinds(JudgedRun& first, const Run* rewound);

}  // namespace gaia::analysis
