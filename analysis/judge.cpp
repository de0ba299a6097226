#include "analysis/judge.h"

#include <iterator>

#include "analysis/benchmarks.h"
#include "analysis/checks/check.h"
#include "analysis/evidence_gaps.h"
#include "analysis/summary.h"

namespace gaia::analysis {

const char* name_of(Verdict verdict) {
  return std::array{"pass", "reject", "inconclusive"}.at(static_cast<std::size_t>(verdict));
}

const char* name_of(Severity severity) {
  return std::array{"error", "warning", "note"}.at(static_cast<std::size_t>(severity));
}

Report judge(const Model& model, const Options& options) {
  const Run& run = model.runs.front();
  std::vector<Benchmark> benchmarks;
  for (const Process& process : run.processes) {
    if (has_lost_calls(process)) continue;
    std::ranges::move(find_benchmarks(process, model.symbols, options.nvtx_globs),
                      std::back_inserter(benchmarks));
  }
  std::ranges::stable_sort(benchmarks, {}, &Benchmark::by_library);

  Report report{.notes = find_notes(run),
                .benchmarks = summarize(benchmarks, model.symbols),
                .provenance = describe_provenance(run)};
  bool has_subject = false;
  for (std::size_t i = 0; i < benchmarks.size(); ++i) {
    const Evidence evidence{model.symbols, run, benchmarks, benchmarks[i]};
    Judgement judgement;
    for (const auto check : kChecks) check(evidence, judgement);
    for (Finding& finding : judgement.findings) {
      finding.benchmark = i;
      if (benchmarks[i].by_library) finding.severity = Severity::note;
      report.findings.push_back(std::move(finding));
    }
    if (benchmarks[i].by_library) continue;
    std::ranges::move(judgement.causes, std::back_inserter(report.causes));
    has_subject = has_subject || benchmarks[i].has_work();
  }
  std::ranges::move(find_causes(run, model.symbols, benchmarks, has_subject),
                    std::back_inserter(report.causes));
  std::ranges::stable_sort(report.findings, {}, &Finding::severity);

  const bool rejected = std::ranges::any_of(report.findings, [&](const Finding& finding) {
    return finding.severity == Severity::error ||
           (options.strict && finding.severity == Severity::warning);
  });
  if (rejected) {
    report.verdict = Verdict::reject;
  } else if (report.causes.empty()) {
    report.verdict = Verdict::pass;
  }
  return report;
}

}  // namespace gaia::analysis
