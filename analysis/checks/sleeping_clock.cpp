// A clock that counts CPU time, round a wait in which the host sleeps.
#include <fmt/core.h>

#include "analysis/checks/check.h"
#include "analysis/report/statistics.h"

namespace gaia::analysis {
namespace {

// A CPU clock is too coarse to judge a shorter wait.
constexpr double kShortestSleepUs = 200;
// A host that spins may lose its core for a while. A claim is held closer.
constexpr double kLeastCountedShare = 0.5;
constexpr double kLeastClaimedShare = 0.9;

// The device's time, or else that for which it held the host up.
double least_true_time_us(const Process& process, const Window& window) {
  if (const auto busy = busy_us(process, window.work)) return *busy;
  double waited_ns = 0;
  for (const auto* stall =
           std::ranges::lower_bound(process.stalls, window.start.entry, {}, &Stall::entry);
       stall != process.stalls.end() && stall->entry < window.stop.entry; ++stall) {
    waited_ns += static_cast<double>(stall->duration_ns);
  }
  return waited_ns / 1000;
}

bool has_sound_rival(const Evidence& evidence) {
  const Benchmark& own = evidence.benchmark;
  return std::ranges::any_of(evidence.survey.benchmarks(), [&](const Benchmark* other) {
    const std::size_t begun = other->windows_begun_by(own.last().stop.entry);
    return !other->first().counts_cpu_time && other->has_work() && begun > 0 &&
           other->windows[begun - 1].stop.entry > own.last().start.entry &&
           (own.printed() != Printed::yes || other->printed() == Printed::yes);
  });
}

}  // namespace

void check_sleeping_clock(const Evidence& evidence, Judgement& judgement) {
  const Benchmark& benchmark = evidence.benchmark;
  if (!benchmark.first().counts_cpu_time || !benchmark.has_work() || judgement.has_error()) return;
  std::vector<double> true_times;
  for (const Window& window : benchmark.windows)
    true_times.push_back(least_true_time_us(evidence.process, window));
  const double true_us = median(true_times).value_or(0);
  const std::optional<double> counted_us = median(reported_times_us(benchmark));
  if (!counted_us || true_us < kShortestSleepUs ||
      *counted_us >= true_us * (evidence.is_claimed ? kLeastClaimedShare : kLeastCountedShare)) {
    return;
  }
  const Window& window = benchmark.first();
  if (!evidence.is_claimed && has_sound_rival(evidence)) {
    return judgement.decisions.add({.reason = Reason::cpu_time_beside_sound,
                                    .process = &evidence.process,
                                    .call = window.stop,
                                    .start = window.start,
                                    .count = benchmark.windows.size()});
  }
  auto [start, stop] = evidence.wording.mark_sites(window.start, window.stop,
                                                   "reads the CPU clock first", "reads it again");
  judgement.findings.push_back(
      {.rule = Rule::unsynced_clock,
       .severity = Severity::error,
       .message = fmt::format("a CPU clock counts {} while the host waits {} for the device",
                              duration_text(*counted_us), duration_text(true_us)),
       .explanation =
           "The host sleeps in its wait, and a clock of CPU time stands still meanwhile.",
       .fix =
           "use a wall clock, such as std::chrono::steady_clock or time.perf_counter(), or events",
       .count = benchmark.windows.size(),
       .sites = {std::move(stop), std::move(start)}});
}

}  // namespace gaia::analysis
