// The ordinary traced run: what `gaia-trace PROGRAM` and `verify` share.
#pragma once

#include "cli/commands.h"
#include "cli/recording.h"

namespace gaia::cli {

// Throws on wrong options, before anything runs or is overwritten.
void prepare_run(RunOptions& options);

// `more_options` are saved beside the judging ones.
Outcome record_first_run(RunOptions& options, Recording& recording,
                         const std::vector<trace::Property>& more_options = {});

}  // namespace gaia::cli
