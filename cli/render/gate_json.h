#pragma once

#include "cli/render/json.h"

namespace gaia::cli {

// The keys that only `gate`'s report has.
Json gate_json(const analysis::Report& report);

}  // namespace gaia::cli
