// gaia-trace PROGRAM: record one run, save it, and judge it.
#include "cli/commands/first_run.h"
#include "cli/commands/live_trace.h"
#include "cli/commands/shared_options.h"

namespace gaia::cli {
namespace {

int run_command(RunOptions options) {
  prepare_run(options);
  LiveTrace trace(options.trace_path, options.launch.command.front(), options.judging);
  record_first_run(options, trace.recording());
  return trace.save_and_report(options.judging);
}

}  // namespace

Action declare_run(CLI::App& app) {
  app.description(
      "Runs an unmodified program, and says whether all its GPU work lay inside the timed "
      "windows.");
  app.footer(R"(Exit codes: 0 pass, 1 reject, 2 wrong usage or a failure of the tool, 3 inconclusive

Examples:
  gaia-trace ./bench
  gaia-trace --light --json report.json -- python bench.py --size 4096)");
  app.set_version_flag("--version", "gaia-trace " GAIA_VERSION);
  const auto options = std::make_shared<RunOptions>();
  add_run_options(app, *options);
  return [options](Words program) {
    options->launch.command = std::move(program);
    return run_command(*options);
  };
}

}  // namespace gaia::cli
