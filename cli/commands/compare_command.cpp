// gaia-trace compare BASELINE CANDIDATE
#include <cmath>

#include "analysis/verdict/compare.h"
#include "analysis/verdict/pairing.h"
#include "cli/commands/shared_options.h"
#include "cli/os/errors.h"
#include "cli/record/load_trace.h"
#include "trace/names.h"

namespace gaia::cli {
namespace {

int compare_command(const std::string& baseline_path, const std::string& candidate_path,
                    JudgingOptions options, std::optional<double> least_speedup) {
  if (least_speedup && (!std::isfinite(*least_speedup) || *least_speedup <= 0))
    throw Failure("--fail-below takes a positive ratio, such as 0.95");
  prepare(options);
  check_files(options, {}, {baseline_path, candidate_path});
  const analysis::Model baseline = load_trace(baseline_path);
  const analysis::Model candidate = load_trace(candidate_path);
  const auto judge_baseline = [&](bool with_selectors) {
    JudgingOptions chosen = options;
    if (!with_selectors) chosen.forget(trace::option::kBenchmark);
    return judge_trace(baseline, chosen);
  };
  analysis::JudgedRun judged = judge_trace(candidate, options);
  analysis::compare(analysis::judge_as_baseline(judge_baseline), baseline.symbols, judged,
                    candidate.symbols,
                    {least_speedup, options.given(trace::option::kSameProblem) != nullptr});
  return deliver(judged, candidate.symbols, options, stdout);
}

}  // namespace

Action declare_compare(CLI::App& app) {
  app.description("Shows where a speed-up came from, and gives it only if both traces pass.");
  app.footer(R"(Examples:
  gaia-trace compare before.gaiatrace after.gaiatrace
  gaia-trace compare --fail-below 0.95 main.gaiatrace branch.gaiatrace)");
  const auto options = std::make_shared<JudgingOptions>();
  const CLI::Option* const baseline = app.add_option("BASELINE", "A saved trace")->required();
  const CLI::Option* const candidate =
      app.add_option("CANDIDATE", "The trace that is said to be faster")->required();
  const auto least_speedup = std::make_shared<std::optional<double>>();
  app.add_option_function<double>(
         "--fail-below", [=](double ratio) { *least_speedup = ratio; },
         "Reject if the speed-up is below this by more than its noise")
      ->type_name("RATIO");
  add_same_problem_option(app, *options);
  add_report_options(app, *options);
  add_window_options(app, *options);
  return [=](const Words& /*program*/) {
    return compare_command(baseline->as<std::string>(), candidate->as<std::string>(), *options,
                           *least_speedup);
  };
}

}  // namespace gaia::cli
