// gaia-trace PROGRAM: record one run, save it, and judge it.
#include "cli/commands.h"
#include "cli/first_run.h"
#include "cli/live_trace.h"

namespace gaia::cli {

int run_command(RunOptions options) {
  prepare_run(options);
  LiveTrace trace(options.trace_path, options.launch.command.front(), options.judging);
  record_first_run(options, trace.recording());
  return trace.save_and_report(options.judging);
}

}  // namespace gaia::cli
