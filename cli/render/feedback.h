// What `gate` tells the model that wrote a candidate: a few lines, and the same for the same fault.
#pragma once

#include <string>

#include "analysis/report/report.h"

namespace gaia::cli {

std::string feedback_on(const analysis::Report& report);

}  // namespace gaia::cli
