#include "analysis/report/conclude.h"

#include <algorithm>

#include "analysis/report/selection.h"

namespace gaia::analysis {
namespace {

bool is_let_off(const Finding& finding, const Policy& policy) {
  return std::ranges::any_of(policy.suppressions, [&](const Suppression& suppression) {
    return is_suppressed(finding, suppression);
  });
}

bool rejects(const Finding& finding, const Policy& policy) {
  const bool is_grave = finding.severity == Severity::error ||
                        (policy.strict && finding.severity == Severity::warning);
  return is_grave && !is_let_off(finding, policy);
}

}  // namespace

Verdict verdict_so_far(const Report& report) {
  for (const Finding& finding : report.findings) {
    if (rejects(finding, report.policy)) return Verdict::reject;
  }
  return report.causes.empty() ? Verdict::pass : Verdict::inconclusive;
}

void conclude(Report& report) {
  for (Finding& finding : report.findings) finding.suppressed = is_let_off(finding, report.policy);
  std::ranges::stable_sort(report.findings, {}, &Finding::severity);
  report.verdict = verdict_so_far(report);
  if (report.verdict == Verdict::pass) return;
  report.speedup.reset();
  for (BenchmarkSummary& benchmark : report.benchmarks) benchmark.speedup.reset();
}

}  // namespace gaia::analysis
