#include "analysis/inference/polled_memory.h"

namespace gaia::analysis {
namespace {

constexpr std::uint64_t kLargestFlagBytes = 64;
// The device's times lie on the host's clock only to about 10 µs, and a kernel ends after its
// signal.
constexpr double kDeviceSkewUs = 25;
// Anything shorter may be the cost of the calls themselves.
constexpr double kShortestPauseUs = 25;

bool can_signal(const Process& process, OpId op) {
  return std::ranges::binary_search(process.host_writes, op) ||
         std::ranges::any_of(process.leaves_of(op), [&](TaskId leaf) {
           const Task& task = process.tasks[leaf];
           return task.maps_host_memory || (task.is_download() && task.bytes <= kLargestFlagBytes);
         });
}

// The last operation that can signal, if all that is outstanding comes before it.
OpId signal_of(const Process& process, const Window& window, std::span<const OpId> outstanding) {
  for (OpId op = process.first_op_from(window.stop.entry); op-- > outstanding.back();) {
    if (!can_signal(process, op)) continue;
    const auto precedes = [&](OpId work) { return work == op || process.order.before(work, op); };
    return std::ranges::all_of(outstanding, precedes) ? op : kNoOp;
  }
  return kNoOp;
}

PolledWait::Seen wait_in(const Process& process, const Window& window,
                         std::span<const OpId> outstanding, OpId signal) {
  const Origin& sent = process.ops[signal].origin;
  const double passed_us = microseconds_between(sent, window.stop);
  // The CPU time leaves out the call itself.
  const double pause_us =
      sent.thread == window.stop.thread && passed_us < 2 * kShortestPauseUs
          ? static_cast<double>(window.stop.thread_cpu_ns - sent.thread_cpu_ns) / 1000
          : passed_us;
  const std::span<const DeviceSpan> spans = process.spans_of(outstanding.back());
  if (spans.empty())
    return pause_us >= kShortestPauseUs ? PolledWait::Seen::unknown : PolledWait::Seen::no;
  const DeviceSpan& last = *std::ranges::max_element(spans, {}, &DeviceSpan::end_ns);
  const Origin end{.time_ns = last.end_ns};
  const bool has_waited = microseconds_between(window.stop, end) <= kDeviceSkewUs &&
                          2 * pause_us >= microseconds_between({.time_ns = last.start_ns}, end);
  return has_waited ? PolledWait::Seen::yes : PolledWait::Seen::no;
}

}  // namespace

PolledWait find_polled_wait(const Benchmark& benchmark) {
  const Process& process = *benchmark.process;
  PolledWait wait;
  std::size_t windows = 0;
  std::size_t waited = 0;
  std::size_t unknown = 0;
  for (const Window& window : benchmark.windows) {
    const std::vector<OpId> outstanding = outstanding_in(process, window);
    if (outstanding.empty()) continue;
    wait.signal = signal_of(process, window, outstanding);
    if (wait.signal == kNoOp) return {};
    const PolledWait::Seen seen = wait_in(process, window, outstanding, wait.signal);
    ++windows;
    waited += seen == PolledWait::Seen::yes ? 1 : 0;
    unknown += seen == PolledWait::Seen::unknown ? 1 : 0;
  }
  // On a shared GPU, a kernel may lose its turn between its signal and its end.
  const auto is_most = [&](std::size_t count) { return count > 0 && 4 * count >= 3 * windows; };
  if (is_most(waited)) {
    wait.seen = PolledWait::Seen::yes;
  } else if (is_most(waited + unknown)) {
    wait.seen = PolledWait::Seen::unknown;
  }
  return wait;
}

}  // namespace gaia::analysis
