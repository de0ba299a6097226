// Work that is not ordered after the start mark. It is an error where the mark waits behind other
// work that this work need not wait for. Otherwise the figure holds, and only the race is there.
#include <fmt/core.h>

#include "analysis/checks/escapes.h"
#include "analysis/wording/diagram.h"

namespace gaia::analysis {
namespace {

Finding describe_early_start(const Evidence& evidence, const Escape& escape, Severity severity) {
  const Process& process = evidence.process;
  const Window& window = *escape.window;
  const OpId op = escape.ops.front();
  const bool is_error = severity == Severity::error;
  const std::string timed = evidence.wording.stream(process.ops[window.start_op].stream);

  Finding finding = describe_escape(evidence, escape, Rule::early_start, severity,
                                    "can run before the timer starts");
  finding.sites.push_back(evidence.wording.site(
      window.start, fmt::format("records the start event on {}, {}", timed,
                                is_error ? "behind unfinished work" : "with nothing to wait for")));
  finding.explanation = fmt::format(
      "This work {}never waits for {} first. {}",
      process.order.before(op, window.stop_op) ? "is joined afterwards, but " : "", timed,
      is_error
          ? "In a full model it could also read its inputs before those are written."
          : "Here the figure holds, since nothing delays the start event. Behind other work it "
            "would not.");
  finding.fix = evidence.fixes_for(op).wait_for_start;
  finding.diagram = draw_window(
      process, evidence.wording, window,
      is_error ? outstanding_work_before(process, window.start_op) : std::vector<OpId>());
  return finding;
}

}  // namespace

void check_early_start(const Evidence& evidence, Judgement& judgement) {
  if (evidence.benchmark.kind() != WindowKind::event) return;
  const Process& process = evidence.process;
  const Order& order = process.order;
  Escapes errors(evidence);
  Escapes races(evidence);
  for (const Window& window : evidence.benchmark.windows) {
    for (const OpId op : window.work) {
      if (order.before(window.start_op, op) || is_explained(evidence, judgement, op)) continue;
      const bool overtakes = any_outstanding_before(
          process, window.start_op, [&](OpId earlier) { return !order.before(earlier, op); });
      // Work that is not joined either is late-finish's to report.
      if (!overtakes && !order.before(op, window.stop_op)) continue;
      const OpId blind = blind_wait_before(process, window, op);
      if (overtakes && blind != kNoOp) {
        report_blind_wait(evidence, blind, judgement);
      } else if (overtakes) {
        errors.add(window, op);
      } else if (blind == kNoOp) {
        races.add(window, op);
      }
    }
  }
  for (const Escape& escape : errors.all()) {
    judgement.findings.push_back(describe_early_start(evidence, escape, Severity::error));
  }
  for (const Escape& escape : races.all()) {
    if (errors.has_line_of(escape.ops.front())) continue;
    judgement.findings.push_back(describe_early_start(evidence, escape, Severity::warning));
  }
}

}  // namespace gaia::analysis
