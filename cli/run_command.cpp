// gaia-trace PROGRAM: record one run, save it, and judge it.
#include "cli/commands.h"
#include "cli/first_run.h"

namespace gaia::cli {

int run_command(RunOptions options) {
  Symbolizer symbolizer;
  Recording recording(symbolizer);
  record_first_run(options, recording);
  return save_and_report(recording, options.trace_path, options.launch.command.front(),
                         options.judging);
}

}  // namespace gaia::cli
