// Time in which the device has nothing to do: for most of a window, or in only one of two rivals.
#include <fmt/core.h>

#include "analysis/fairness/fairness.h"
#include "analysis/inference/repeats.h"

namespace gaia::analysis {
namespace {

// From the end of all earlier work until the next is submitted. So another process's turn on the
// device does not count. Nor does the longest gap, in which the host may have lost its core.
double starved_us(const Process& process, const Window& window) {
  double starved_ns = 0;
  double longest_ns = 0;
  std::optional<double> busy_until_ns;
  for (const OpId op : window.work) {
    const std::span<const DeviceSpan> spans = process.spans_of(op);
    if (spans.empty()) continue;
    // A launch takes the driver and the device a few microseconds more.
    constexpr double kLatencyNs = 5000;
    const double ready_ns =
        std::min(static_cast<double>(process.ops[op].origin.time_ns) + kLatencyNs,
                 static_cast<double>(spans.front().start_ns));
    const double gap_ns = std::max(0.0, ready_ns - busy_until_ns.value_or(ready_ns));
    starved_ns += gap_ns;
    longest_ns = std::max(longest_ns, gap_ns);
    for (const DeviceSpan& span : spans)
      busy_until_ns = std::max(busy_until_ns.value_or(0), static_cast<double>(span.end_ns));
  }
  return (starved_ns - longest_ns) / 1000;
}

std::size_t waits_between_work(const Process& process, const Window& window) {
  const auto waits_before = [&](OpId op) {
    return std::ranges::lower_bound(process.host_waits, process.ops[op].origin.entry, {},
                                    &HostWait::exit);
  };
  return static_cast<std::size_t>(waits_before(window.work.back()) -
                                  waits_before(window.work.front()));
}

double most_repeats(const Process& process, const Window& window) {
  return repeat_counts(count_work(process, window.work)).back();
}

}  // namespace

std::optional<Finding> check_uneven_waits(const TypicalWindow& typical) {
  constexpr std::size_t kLeastWaits = 2;
  constexpr double kLeastWaitShare = 0.1;
  const Evidence& evidence = typical.evidence;
  const Process& process = typical.process;
  const std::size_t waits = waits_between_work(process, typical.window);
  if (waits < kLeastWaits) return std::nullopt;
  const double idle_us = starved_us(process, typical.window);
  const double repeats = most_repeats(process, typical.window);
  if (idle_us < kLeastWaitShare * typical.reported_us || static_cast<double>(waits + 1) < repeats ||
      repeats < 2)
    return std::nullopt;
  const BufferSet& own = evidence.survey.timed_work(evidence.benchmark).kernel_buffers;
  const auto rival =
      std::ranges::find_if(evidence.survey.benchmarks(), [&](const Benchmark* other) {
        const Window& last = other->last();
        return !last.work.empty() && !last.encloses_others &&
               waits_between_work(process, last) == 0 &&
               std::ranges::any_of(last.work,
                                   [&](OpId op) { return own.touched_by(process, op); }) &&
               std::ranges::count(repeat_counts(count_work(process, last.work)), repeats) > 0 &&
               is_meant(evidence, *other);
      });
  if (rival == evidence.survey.benchmarks().end()) return std::nullopt;
  return Finding{
      .rule = Rule::uneven_waits,
      .message = fmt::format("the host waits {} inside this window, and never in its rival's: {}",
                             counted(waits, "time"), typical.share_text(idle_us)),
      .explanation =
          "After each wait the device idles until the next launch, so the rival looks faster than "
          "it is.",
      .fix = "wait in the same places in both",
      .sites = {evidence.wording.work_site(typical.window.work.back()),
                evidence.wording.site((*rival)->first().start, "starts the rival's timer")}};
}

std::optional<Finding> check_idle_device(const TypicalWindow& typical) {
  constexpr double kLeastIdleUs = 100;
  constexpr double kLeastIdleShare = 0.5;
  // A few copies and a kernel, with host code between them, are timed as a whole on purpose.
  constexpr std::ptrdiff_t kLeastLaunches = 8;
  const Process& process = typical.process;
  const double idle_us = starved_us(process, typical.window);
  const auto launches =
      std::ranges::count_if(typical.window.work, [&](OpId op) { return process.runs_kernel(op); });
  if (launches < kLeastLaunches ||
      idle_us < std::max(kLeastIdleUs, kLeastIdleShare * typical.reported_us))
    return std::nullopt;
  return Finding{
      .rule = Rule::idle_device,
      .message = fmt::format("the device waits for the host between {}: {}",
                             counted(static_cast<std::size_t>(launches), "launch", "launches"),
                             typical.share_text(idle_us)),
      .explanation =
          "The figure is mostly the host's time, so fewer launches would win without a faster "
          "kernel.",
      .fix = "time a CUDA graph of the same calls, or say that this is launch overhead"};
}

}  // namespace gaia::analysis
