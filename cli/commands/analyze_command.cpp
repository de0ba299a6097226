// gaia-trace analyze TRACE
#include "cli/commands/shared_options.h"
#include "cli/record/load_trace.h"

namespace gaia::cli {
namespace {

int analyze_command(const std::string& trace_path, JudgingOptions options) {
  prepare(options);
  check_files(options, {}, {trace_path});
  const analysis::Model model = load_trace(trace_path);
  return deliver(judge_trace(model, options), model.symbols, options, stdout);
}

}  // namespace

Action declare_analyze(CLI::App& app) {
  app.description(
      "Judges a saved trace. Options given at recording apply, unless they are given again.");
  app.footer("Example:\n  gaia-trace analyze --html report.html bench.gaiatrace");
  const auto options = std::make_shared<JudgingOptions>();
  const CLI::Option* const trace =
      app.add_option("TRACE", "A file that gaia-trace saved")->required();
  add_judging_options(app, *options);
  add_determinism_option(app, *options);
  add_same_problem_option(app, *options);
  return
      [=](const Words& /*program*/) { return analyze_command(trace->as<std::string>(), *options); };
}

}  // namespace gaia::cli
