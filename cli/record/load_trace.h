#pragma once

#include <string>

#include "analysis/model/model.h"

namespace gaia::cli {

// Also reads what a gaia-trace that did not finish has left: its note, or its journal.
analysis::Model load_trace(const std::string& path);

}  // namespace gaia::cli
