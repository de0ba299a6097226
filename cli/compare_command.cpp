// gaia-trace compare BASELINE CANDIDATE
#include "analysis/compare.h"
#include "cli/commands.h"
#include "cli/files.h"
#include "cli/load_trace.h"

namespace gaia::cli {

int compare_command(const std::string& baseline_path, const std::string& candidate_path,
                    JudgingOptions options) {
  prepare(options);
  for (const std::string& path : {baseline_path, candidate_path}) {
    check_spared(path, "--json", options.json_path);
    check_spared(path, "--html", options.html_path);
  }
  const analysis::Model baseline = load_trace(baseline_path);
  const analysis::Model candidate = load_trace(candidate_path);
  // A selector may name a kernel or a line that only the candidate has.
  const auto judge = [&](const analysis::Model& model) {
    analysis::JudgedRun judged = judge_trace(model, options);
    if (std::ranges::any_of(judged.report.benchmarks, &analysis::BenchmarkSummary::judged) ||
        &model == &candidate)
      return judged;
    JudgingOptions unselective = options;
    unselective.benchmarks.clear();
    return judge_trace(model, unselective);
  };
  analysis::JudgedRun judged = judge(candidate);
  analysis::compare(judge(baseline), baseline.symbols, judged, candidate.symbols,
                    options_for(candidate.runs.front(), options));
  return deliver(judged, candidate.symbols, options, stdout);
}

}  // namespace gaia::cli
