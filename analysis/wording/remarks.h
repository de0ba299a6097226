// The analysis's decisions, as the report words them.
#pragma once

#include <span>

#include "analysis/inference/decisions.h"
#include "analysis/report/report.h"

namespace gaia::analysis {

// Fills `set_aside`, and with `explains` also `explanations`. One line of the user's gives one
// remark for each reason.
void add_remarks(Report& report, std::span<const Decision> decisions, const Symbols& symbols,
                 bool explains);

}  // namespace gaia::analysis
