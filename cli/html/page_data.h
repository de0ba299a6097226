#pragma once

#include <string>

#include "analysis/timeline/timeline.h"

namespace gaia::cli {

// The JSON that the page's scripts read, in ASCII. Its layout is private to them.
std::string page_data(const analysis::Report& report, const analysis::Pictures& pictures);

}  // namespace gaia::cli
