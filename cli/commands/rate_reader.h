#pragma once

#include <vector>

#include "analysis/model/model.h"
#include "cli/record/printed_text.h"

namespace gaia::cli {

// The rates such as `9004.2 GB/s` that the process prints, and that no device's memory can give.
std::vector<trace::Figure> impossible_rates(const analysis::Process& process,
                                            const PrintedText& printed);

}  // namespace gaia::cli
