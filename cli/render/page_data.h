#pragma once

#include <string>

#include "cli/render/timeline.h"

namespace gaia::cli {

// The JSON that the page's scripts read, in ASCII. Its layout is private to them.
std::string page_data(const analysis::Report& report, const drawing::Pictures& pictures);

}  // namespace gaia::cli
