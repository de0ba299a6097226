#include "analysis/report/statistics.h"

#include <algorithm>
#include <cmath>

namespace gaia::analysis {

std::optional<double> quantile(std::vector<double> values, double fraction) {
  if (values.empty()) return std::nullopt;
  const double rank = fraction * static_cast<double>(values.size() - 1);
  const auto above = values.begin() + static_cast<std::ptrdiff_t>(std::ceil(rank));
  std::ranges::nth_element(values, above);
  if (rank == std::floor(rank)) return *above;
  return std::lerp(*std::max_element(values.begin(), above), *above, rank - std::floor(rank));
}

std::optional<double> median(std::vector<double> values) {
  return quantile(std::move(values), 0.5);
}

double geometric_mean(const std::vector<double>& ratios) {
  double log_sum = 0;
  for (const double ratio : ratios) log_sum += std::log(ratio);
  return std::exp(log_sum / static_cast<double>(ratios.size()));
}

double spread(const std::vector<double>& values) {
  return quantile(values, 0.75).value_or(0) - quantile(values, 0.25).value_or(0);
}

std::optional<Speedup::Interval> median_interval(std::vector<double> values) {
  constexpr double kConfidence = 0.95;
  if (values.empty()) return std::nullopt;
  std::ranges::sort(values);
  const auto count = static_cast<double>(values.size());
  // The chance that exactly `below` values lie below the median.
  const auto chance = [&](std::size_t below) {
    const auto k = static_cast<double>(below);
    return std::exp(std::lgamma(count + 1) - std::lgamma(k + 1) - std::lgamma(count - k + 1) -
                    count * std::log(2.0));
  };
  std::size_t rank = 0;
  double missed = 2 * chance(0);
  while (1 - missed - 2 * chance(rank + 1) >= kConfidence) missed += 2 * chance(++rank);
  return Speedup::Interval{values[rank], values[values.size() - 1 - rank], 1 - missed};
}

std::optional<Speedup::Interval> interval_of_mean(std::span<const Speedup> speedups) {
  std::vector<double> lows;
  std::vector<double> highs;
  double confidence = 1;
  for (const Speedup& speedup : speedups) {
    if (!speedup.interval) return std::nullopt;
    lows.push_back(speedup.interval->low);
    highs.push_back(speedup.interval->high);
    confidence = std::min(confidence, speedup.interval->confidence);
  }
  return Speedup::Interval{geometric_mean(lows), geometric_mean(highs), confidence};
}

}  // namespace gaia::analysis
