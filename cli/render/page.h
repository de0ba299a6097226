#pragma once

#include <string>

#include "analysis/verdict/judge.h"

namespace gaia::cli {

// One self-contained page. The same run always gives the same bytes.
std::string render_page(const analysis::JudgedRun& judged, const analysis::Symbols& symbols);

}  // namespace gaia::cli
