#pragma once

#include "analysis/verdict/gate.h"
#include "cli/render/json.h"

namespace gaia::cli {

// Throws Failure where it is missing or malformed.
analysis::GateResult read_gate_result(const analysis::Run& run);

// One for each timed workload of the harness's `result`. Older traces hold a single one, bare.
Json timings_of(const Json& result);

}  // namespace gaia::cli
