#include "analysis/inference/host_work.h"

namespace gaia::analysis {
namespace {

// The host's time from one submission to the next, less what the device held it up for. With
// `only_hidden` it ends where the host waits for the backlog, since the events see all after that.
std::vector<double> pauses_us(const Process& process, const Window& window, bool only_hidden) {
  const Sequence backlog_ends = only_hidden ? process.order.completed_at(window.start_op) : kNever;
  std::vector<double> pauses;
  const auto* stall =
      std::ranges::lower_bound(process.stalls, window.start.entry, {}, &Stall::entry);
  for (OpId op = window.start_op; op < window.stop_op; ++op) {
    const Origin& from = process.ops[op].origin;
    const Origin& to = process.ops[op + 1].origin;
    const bool is_last = backlog_ends < to.entry;
    double pause_us = microseconds_between(from, to);
    // A wait without a stall is a polling loop, whose beginning the trace does not show.
    double until_wait_us = 0;
    for (; stall != process.stalls.end() && stall->entry < to.entry; ++stall) {
      const double stalled_so_far_us = microseconds_between(from, to) - pause_us;
      if (stall->entry < backlog_ends)
        until_wait_us = microseconds_between(from, {.time_ns = stall->time_ns}) - stalled_so_far_us;
      pause_us -= static_cast<double>(stall->duration_ns) / 1000;
    }
    pauses.push_back(std::max(0.0, is_last ? until_wait_us : pause_us));
    if (is_last) break;
  }
  return pauses;
}

// The median over the windows, so that a core that was taken away once is not charged.
double typical_pauses_us(const Process& process, std::span<const Window> windows, bool only_hidden,
                         double longer_than_us) {
  std::vector<double> sums;
  for (const Window& window : windows) {
    double& sum = sums.emplace_back();
    for (const double pause : pauses_us(process, window, only_hidden))
      sum += pause > longer_than_us ? pause : 0;
  }
  if (sums.empty()) return 0;
  const auto middle = sums.begin() + static_cast<std::ptrdiff_t>((sums.size() - 1) / 2);
  std::ranges::nth_element(sums, middle);
  return *middle;
}

}  // namespace

// The warm calls tell work from launching best, and the others how much of it is hidden.
double hidden_host_work_us(const Process& process, std::span<const Window> behind_backlog,
                           std::span<const Window> back_to_back, std::size_t calls) {
  const double warm_us = typical_pauses_us(process, back_to_back, false, kLongestWarmLaunchUs) /
                         static_cast<double>(calls);
  return std::max(std::min(warm_us, typical_pauses_us(process, behind_backlog, true, 0)),
                  typical_pauses_us(process, behind_backlog, true, kLongestColdLaunchUs));
}

}  // namespace gaia::analysis
