// The ordinary traced run, and the end of a live command: what `gaia-trace PROGRAM` and `verify`
// share.
#pragma once

#include "cli/commands.h"
#include "cli/recording.h"

namespace gaia::cli {

// Throws on wrong options before anything runs. `more_options` are saved beside the judging ones.
Outcome record_first_run(RunOptions& options, Recording& recording,
                         const std::vector<trace::Property>& more_options = {});

// Saves the trace under `trace_path`, or if that is empty under a name made from `program`'s. Then
// prints the report and the trace's name to stderr, and gives the exit code.
int save_and_report(Recording& recording, const std::string& trace_path, const std::string& program,
                    const JudgingOptions& options);

}  // namespace gaia::cli
