#pragma once

#include "analysis/verdict/gate.h"

namespace gaia::cli {

// Throws Failure where it is missing or malformed.
analysis::GateResult read_gate_result(const analysis::Run& run);

}  // namespace gaia::cli
