#include "analysis/verdict/comparing/times.h"

#include <cmath>
#include <map>

#include "analysis/inference/name_fragments.h"
#include "analysis/report/statistics.h"
#include "analysis/verdict/comparing/call_counts.h"

namespace gaia::analysis {
namespace {

constexpr double kRunToRun = 0.02;
constexpr double kTimerStepUs = 0.25;
// Fewer windows than this say little of their own noise, and get a wider allowance.
constexpr std::size_t kEnoughWindows = 5;
constexpr double kRunToRunOfFew = 0.05;

bool fills_its_windows(const Benchmark& benchmark, const Symbols& symbols) {
  return std::ranges::any_of(
      symbols.frames(benchmark.first().start.stack), [&](const trace::Frame& frame) {
        return fragments::mentions(symbols.text(frame.file), fragments::kLibraryTimers) &&
               fragments::mentions(symbols.text(frame.function), fragments::kFillingHarnesses);
      });
}

bool have_same_mix(const BenchmarkSummary& one, const BenchmarkSummary& other) {
  constexpr double kMostShareApart = 0.01;
  std::map<std::string, double> apart;
  for (const auto& [summary, sign] : {std::pair(&one, 1.0), std::pair(&other, -1.0)}) {
    double all = 0;
    for (const KernelSummary& kernel : summary->kernels)
      all += static_cast<double>(kernel.launches);
    for (const KernelSummary& kernel : summary->kernels)
      apart[kernel.name] += sign * static_cast<double>(kernel.launches) / all;
  }
  return apart.size() == one.kernels.size() && apart.size() == other.kernels.size() &&
         std::ranges::all_of(
             apart, [](const auto& kernel) { return std::abs(kernel.second) <= kMostShareApart; });
}

// Independent errors, each as a factor of at least 1, add up as the sides of a right triangle.
double joint_factor(double one, double other) {
  return std::exp(std::hypot(std::log(one), std::log(other)));
}

}  // namespace

std::optional<BenchmarkTime> time_of(const Benchmark& benchmark, const Symbols& symbols,
                                     std::span<const Window* const> windows) {
  const bool is_per_launch = fills_its_windows(benchmark, symbols);
  std::vector<double> times_us;
  std::vector<double> whole_us;
  std::vector<double> busy_times_us;
  for (const Window* const window : windows) {
    const std::optional<double> busy = busy_us(*benchmark.process, window->work);
    // A harness that times through CUPTI adds up the device's times.
    const double us = (window->kind == WindowKind::cupti ? busy : window->reported_us).value_or(0);
    if (us <= 0) continue;
    const auto divisor =
        static_cast<double>(is_per_launch ? launches_in(*benchmark.process, *window) : 1);
    whole_us.push_back(us);
    times_us.push_back(us / divisor);
    if (busy.value_or(0) > 0) busy_times_us.push_back(busy.value_or(0) / divisor);
  }
  std::optional<Speedup::Interval> interval = median_interval(times_us);
  if (!interval) return std::nullopt;
  const double us = median(times_us).value_or(0);
  if (times_us.size() == 1 && busy_times_us.empty()) return BenchmarkTime{us, {}, is_per_launch};

  const bool has_few = times_us.size() < kEnoughWindows;
  // A disturbance only ever adds time, and it shows as a device that waits.
  if (has_few) interval->low = std::min(interval->low, median(busy_times_us).value_or(us));
  const double allowance =
      1 + (has_few ? kRunToRunOfFew : kRunToRun) + kTimerStepUs / median(whole_us).value_or(1);
  interval->low = us / joint_factor(us / interval->low, allowance);
  interval->high = us * joint_factor(interval->high / us, allowance);
  return BenchmarkTime{us, interval, is_per_launch};
}

std::optional<BenchmarkTime> time_of(const Benchmark& benchmark, const Symbols& symbols) {
  std::vector<const Window*> all;
  all.reserve(benchmark.windows.size());
  for (const Window& window : benchmark.windows) all.push_back(&window);
  return time_of(benchmark, symbols, all);
}

// The gate's own interval holds its baseline's noise too, so this one errs on the wide side.
std::optional<BenchmarkTime> time_of(const Speedup& gate) {
  const double us = gate.times ? gate.times->leading().candidate_us : 0;
  if (us <= 0) return std::nullopt;
  if (!gate.interval || gate.interval->low <= 0) return BenchmarkTime{us};
  return BenchmarkTime{
      us, Speedup::Interval{us / joint_factor(gate.interval->high / gate.value, 1 + kRunToRun),
                            us * joint_factor(gate.value / gate.interval->low, 1 + kRunToRun),
                            gate.interval->confidence}};
}

std::optional<Speedup> speedup_between(const BenchmarkTime& baseline,
                                       const BenchmarkSummary& of_baseline,
                                       const BenchmarkTime& candidate,
                                       const BenchmarkSummary& of_candidate) {
  if (baseline.is_per_launch != candidate.is_per_launch ||
      (baseline.is_per_launch && !have_same_mix(of_baseline, of_candidate)))
    return std::nullopt;
  const double ratio = baseline.us / candidate.us;
  if (!baseline.interval || !candidate.interval) return Speedup{.value = ratio};
  const Speedup::Interval& before = *baseline.interval;
  const Speedup::Interval& after = *candidate.interval;
  return Speedup{.value = ratio,
                 .interval = Speedup::Interval{
                     ratio / joint_factor(baseline.us / before.low, after.high / candidate.us),
                     ratio * joint_factor(before.high / baseline.us, candidate.us / after.low),
                     std::min(before.confidence, after.confidence)}};
}

Speedup mean_of_pairs(std::span<const Speedup> pairs, std::string baseline) {
  std::vector<double> ratios;
  for (const Speedup& pair : pairs) ratios.push_back(pair.value);
  return {geometric_mean(ratios), std::move(baseline), interval_of_mean(pairs)};
}

}  // namespace gaia::analysis
