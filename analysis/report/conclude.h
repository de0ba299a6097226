// The one place where a report gets its verdict.
#pragma once

#include "analysis/report/report.h"

namespace gaia::analysis {

// What its findings and causes so far come to, under its policy.
Verdict verdict_so_far(const Report& report);

// Marks the suppressed findings, puts the gravest first, and sets the verdict. Without a `pass`, no
// speed-up is left. Whoever adds a finding or a cause to a report concludes it again.
void conclude(Report& report);

}  // namespace gaia::analysis
