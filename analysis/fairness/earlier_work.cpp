// A clock that starts while earlier work is still running, which the window then waits for.
#include <fmt/core.h>

#include "analysis/fairness/fairness.h"

namespace gaia::analysis {

std::optional<Finding> check_earlier_work(const TypicalWindow& typical) {
  constexpr double kLeastEarlierUs = 20;
  constexpr double kLeastEarlierShare = 0.1;
  const auto& [evidence, window, reported_us, process] = typical;
  const OpId last = process.work_before(window.start.entry);
  if (window.kind == WindowKind::event || last == kNoOp ||
      process.ops[last].origin.thread != window.start.thread ||
      !window.contains(process.order.completed_at(last))) {
    return std::nullopt;
  }
  // Only the time for which it ran, and not that for which another process had the device.
  double earlier_ns = 0;
  for (OpId op = last; op != kNoOp && process.order.completed_at(op) > window.start.entry;
       op = process.work_before(process.ops[op].origin.entry)) {
    for (const DeviceSpan& span : process.spans_of(op))
      earlier_ns +=
          std::max(0.0, static_cast<double>(span.end_ns) -
                            static_cast<double>(std::max(span.start_ns, window.start.time_ns)));
  }
  const double earlier_us = earlier_ns / 1000;
  if (earlier_us < std::max(kLeastEarlierUs, kLeastEarlierShare * reported_us)) return std::nullopt;
  return Finding{
      .rule = Rule::earlier_work,
      .message = fmt::format("the window waits for work from before it: {}",
                             typical.share_text(earlier_us)),
      .explanation = "The clock starts while the device is still busy, so the figure is too long.",
      .fix = fmt::format("{} before the first read of the clock",
                         evidence.fixes_for(last).synchronize),
      .sites = {evidence.wording.work_site(last)}};
}

}  // namespace gaia::analysis
