#include "analysis/report/gate_outcome.h"

#include <algorithm>
#include <array>

namespace gaia::analysis {
namespace {

constexpr std::array kRulesOfValues{Rule::candidate_failed,   Rule::wrong_result,
                                    Rule::uninitialized_read, Rule::nondeterministic,
                                    Rule::input_mutation,     Rule::out_of_bounds_write};
// These leave every check of values made, against a reference that can tell.
constexpr std::array kCausesOfTimingAlone{CauseId::no_gpu, CauseId::no_shim, CauseId::gpu_shared,
                                          CauseId::gpu_throttled};

bool has_check(const Report& report, std::string_view name) {
  return std::ranges::count(report.checks, name, &GateCheck::name) > 0;
}

bool has_error(const Report& report, Rule rule) {
  return std::ranges::any_of(report.findings, [&](const Finding& finding) {
    return finding.rule == rule && finding.severity == Severity::error;
  });
}

std::optional<bool> correctness_of(const Report& report) {
  if (std::ranges::any_of(kRulesOfValues, [&](Rule rule) { return has_error(report, rule); }))
    return false;
  const bool has_other_cause = std::ranges::any_of(report.causes, [](const Cause& cause) {
    return std::ranges::count(kCausesOfTimingAlone, cause.id) == 0;
  });
  // The harness ends its checks at a replaced timer.
  if (has_other_cause || has_error(report, Rule::timer_tamper) || !has_check(report, "values"))
    return std::nullopt;
  return true;
}

}  // namespace

GateOutcome outcome_of(const Report& report) {
  GateOutcome outcome{.is_correct = correctness_of(report)};
  const auto failed = std::ranges::find(report.findings, Rule::candidate_failed, &Finding::rule);
  if (failed != report.findings.end()) {
    outcome.failure = failed->failure;
    outcome.is_built = failed->stage != "build" && failed->failure != "build";
  } else if (has_check(report, "inputs unchanged")) {
    outcome.is_built = true;  // A call has returned, and some kernels are built only in one.
  }
  for (const GateWorkload& workload : report.workloads) {
    outcome.absolute_error = std::max(outcome.absolute_error, workload.absolute_error);
    outcome.relative_error = std::max(outcome.relative_error, workload.relative_error);
  }
  return outcome;
}

}  // namespace gaia::analysis
