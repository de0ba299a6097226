#pragma once

#include "cli/commands/gate/gate_options.h"

namespace gaia::cli {

// Judges every candidate of the manifest or the suite, and gives the gravest of their exit codes.
int run_batch(const GateOptions& options);

}  // namespace gaia::cli
