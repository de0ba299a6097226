#pragma once

#include "analysis/gate/gate.h"

namespace gaia::cli {

// The attachment that holds what the harness found, as JSON (docs/trace-format.md).
inline constexpr const char* kHarnessAttachment = "gate-result";

// Throws Failure where it is missing or malformed.
analysis::HarnessResult read_harness_result(const analysis::Run& run);

}  // namespace gaia::cli
