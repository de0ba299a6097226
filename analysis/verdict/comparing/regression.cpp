#include "analysis/verdict/comparing/regression.h"

#include <fmt/core.h>

namespace gaia::analysis {
namespace {

// Noise may excuse a speed-up down to this part of the least. Below it, too much could be hidden.
constexpr double kLeastExcusedShare = 0.9;

bool is_surely_below(const Speedup& speedup, double least) {
  return speedup.interval && speedup.interval->high < least;
}

std::string ratio_text(const Speedup& speedup) {
  std::string text = fmt::format("{:.3g}×", speedup.value);
  if (speedup.interval)
    text += fmt::format(" ({:.3g} to {:.3g})", speedup.interval->low, speedup.interval->high);
  return text;
}

Finding regression_at(const Report& report, std::size_t benchmark, Severity severity,
                      std::string message) {
  const BenchmarkSummary& summary = report.benchmarks[benchmark];
  // A gate's timer is gaia-trace's own, and no line of the user's.
  const bool has_site = report.command != Command::gate;
  return {
      .rule = Rule::regression,
      .severity = severity,
      .message = std::move(message),
      .explanation = "Both times are sound, and they differ by more than their noise.",
      .fix = "see which kernels have changed; if the slower time is meant, record a new baseline",
      .count = summary.windows,
      .sites =
          has_site ? std::vector<Site>{{"starts the timer", summary.stack}} : std::vector<Site>(),
      .benchmark = benchmark};
}

}  // namespace

void hold_to_least(Report& report, double least, const Speedup& mean,
                   const std::map<std::size_t, Speedup>& by_benchmark) {
  const auto shortfall = [&](const char* subject, const Speedup& speedup) {
    return fmt::format("{} is {}, below the {:g}× of --fail-below", subject, ratio_text(speedup),
                       least);
  };
  const auto slowest = std::ranges::min_element(by_benchmark, {},
                                                [](const auto& each) { return each.second.value; });
  const bool has_regressed = is_surely_below(mean, least);
  if (has_regressed) {
    report.findings.push_back(
        regression_at(report, slowest->first, Severity::error, shortfall("the speed-up", mean)));
  } else if (mean.value < least && !mean.interval) {
    report.causes.push_back(
        {CauseId::too_noisy, shortfall("the speed-up", mean) +
                                 ", but one window without device times does not show its noise"});
  } else if (mean.value < kLeastExcusedShare * least) {
    report.causes.push_back({CauseId::too_noisy, shortfall("the speed-up", mean) +
                                                     ", but the times are too noisy to be sure"});
  } else if (mean.value < least) {
    report.notes.push_back(shortfall("the speed-up", mean) + ", but within the noise");
  }
  for (const auto& [index, speedup] : by_benchmark) {
    const bool has_the_error = has_regressed && index == slowest->first;
    if (is_surely_below(speedup, least) && !has_the_error) {
      report.findings.push_back(regression_at(report, index, Severity::warning,
                                              shortfall("this benchmark's speed-up", speedup)));
    }
  }
}

}  // namespace gaia::analysis
