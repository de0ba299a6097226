// Work that is not ordered before the stop mark.
#include <fmt/core.h>

#include "analysis/checks/escapes.h"
#include "analysis/wording/diagram.h"

namespace gaia::analysis {
namespace {

Finding describe_late_finish(const Evidence& evidence, const Escape& escape) {
  const Process& process = evidence.process;
  const Wording& wording = evidence.wording;
  const Window& window = *escape.window;
  const OpId op = escape.ops.front();
  const std::string timed = wording.stream(process.ops[window.stop_op].stream);

  Finding finding = describe_escape(evidence, escape, Rule::late_finish, Severity::error,
                                    "can still be running when the timer stops");
  finding.sites.push_back(wording.site(
      window.start,
      "records the start event on " + wording.stream(process.ops[window.start_op].stream)));
  finding.sites.push_back(wording.site(window.stop, "records the stop event on " + timed));
  finding.explanation =
      fmt::format("Nothing makes {} wait for this work before the stop event.", timed);
  finding.fix = evidence.fixes_for(op).join;
  if (process.ops[op].in_graph && process.ops[window.stop_op].in_graph) {
    finding.explanation = "No edge of the graph leads from this node to the stop event's node.";
  } else if (!process.order.before(window.start_op, op)) {
    finding.explanation += " Nor does the work wait for the start event.";
    finding.fix =
        "record both events on the work's own stream; or make that stream wait for the "
        "start event, and add " +
        finding.fix;
  }
  finding.diagram = draw_window(process, wording, window, {});
  return finding;
}

}  // namespace

void check_late_finish(const Evidence& evidence, Judgement& judgement) {
  if (evidence.benchmark.kind() != WindowKind::event) return;
  const Process& process = evidence.process;
  Escapes escapes(evidence);
  for (const Window& window : evidence.benchmark.windows) {
    const OpId blind = blind_wait_before(process, window, window.stop_op);
    for (const OpId op : window.work) {
      if (process.order.before(op, window.stop_op) || is_explained(evidence, judgement, op))
        continue;
      if (blind != kNoOp) {
        report_blind_wait(evidence, blind, judgement);
      } else {
        escapes.add(window, op);
      }
    }
  }
  for (const Escape& escape : escapes.all())
    judgement.findings.push_back(describe_late_finish(evidence, escape));
}

}  // namespace gaia::analysis
