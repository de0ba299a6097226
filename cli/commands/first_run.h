// The ordinary traced run: what `gaia-trace PROGRAM` and `verify` share.
#pragma once

#include "cli/commands/judging.h"
#include "cli/record/recording.h"

namespace gaia::cli {

struct RunOptions {
  LaunchOptions launch;
  std::string trace_path;  // empty: choose a unique name
  JudgingOptions judging;
};

// Throws on wrong options, before anything runs or is overwritten.
void prepare_run(RunOptions& options);

// `more_options` are saved beside the judging ones.
Outcome record_first_run(RunOptions& options, Recording& recording,
                         const std::vector<trace::Property>& more_options = {});

}  // namespace gaia::cli
