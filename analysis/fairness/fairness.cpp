#include "analysis/fairness/fairness.h"

#include <fmt/core.h>

namespace gaia::analysis {

trace::Device TypicalWindow::device() const {
  const std::int32_t ordinal = process.streams[process.ops[window.work.front()].stream].device;
  const auto found = std::ranges::find(process.devices, ordinal, &trace::Device::ordinal);
  return found != process.devices.end() ? *found : trace::Device{};
}

std::string TypicalWindow::share_text(double us) const {
  return fmt::format("{} of its {}", duration_text(std::min(us, reported_us)),
                     duration_text(reported_us));
}

bool is_meant(const Evidence& evidence, const Benchmark& benchmark) {
  if (benchmark.printed() == Printed::yes) return true;
  const auto harness_of = [&](const Benchmark& each) {
    return TimingFunction(evidence.symbols, each.first().start.stack, each.first().stop.stack);
  };
  const auto& own = evidence.survey.timed_work(benchmark).kernels;
  return std::ranges::none_of(evidence.survey.benchmarks(), [&](const Benchmark* other) {
    const bool outweighs = other->windows.size() > benchmark.windows.size() ||
                           other->printed() == Printed::yes ||
                           (other->windows.size() == benchmark.windows.size() &&
                            other->last().work.size() >= 4 * benchmark.last().work.size());
    // A harness first estimates how many calls to time.
    const bool follows_estimate = benchmark.windows.size() == 1 &&
                                  other->first().start.entry > benchmark.last().stop.entry &&
                                  evidence.symbols.place(other->first().start.stack) !=
                                      evidence.symbols.place(benchmark.first().start.stack) &&
                                  harness_of(*other) == harness_of(benchmark);
    return other != &benchmark && (outweighs || follows_estimate) &&
           !other->last().encloses_others &&
           std::ranges::any_of(evidence.survey.timed_work(*other).kernels,
                               [&](const auto& kernel) { return own.contains(kernel); });
  });
}

std::vector<Finding> check_fairness(const Evidence& evidence) {
  std::vector<const Window*> windows;
  for (const Window& window : evidence.benchmark.windows) {
    if (window.reported_us > 0 && !window.work.empty() && !window.counts_cpu_time)
      windows.push_back(&window);
  }
  if (windows.empty()) return {};
  const auto middle = windows.begin() + static_cast<std::ptrdiff_t>((windows.size() - 1) / 2);
  std::ranges::nth_element(windows, middle, {}, [](const Window* window) {
    return std::pair(window->reported_us, window->start.entry);
  });
  const TypicalWindow typical{evidence, **middle, (*middle)->reported_us.value_or(0)};

  std::vector<Finding> findings;
  const auto finds = [&](FairnessCheck* check) {
    std::optional<Finding> finding = check(typical);
    if (!finding) return false;
    finding->severity = Severity::warning;
    finding->count = evidence.benchmark.windows.size();
    // A first lap begins on another line than the rest, so a timer is known by its end.
    const Window& window = typical.window;
    finding->roots = {
        line_key(evidence.wording.mark_sites(window.start, window.stop, "", "").second.stack)};
    for (const Site& site : finding->sites) finding->roots.front() += line_key(site.stack);
    finding->sites.push_back(evidence.timer_site());
    findings.push_back(std::move(*finding));
    return true;
  };
  // Each of these three is a reason for an idle device, the most specific first.
  if (!finds(check_timed_set_up) && !finds(check_uneven_waits)) finds(check_idle_device);
  for (FairnessCheck* const check :
       {check_earlier_work, check_timed_flush, check_undone_flush, check_cached_rate})
    finds(check);
  if (!findings.empty() && !evidence.is_claimed && !is_meant(evidence, evidence.benchmark))
    return {};
  return findings;
}

}  // namespace gaia::analysis
