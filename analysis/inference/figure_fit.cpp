#include "analysis/inference/figure_fit.h"

#include <array>
#include <cmath>
#include <limits>
#include <map>
#include <numeric>

namespace gaia::analysis {
namespace {

// A figure that is no timer's lies anywhere in about three decades. Densities are per e-fold.
constexpr double kChanceDensity = 1.0 / 7;
constexpr std::array kUnitsUs{1e-3, 1.0, 1e3, 1e6};
// Of a longer series only this many readings, at each end, are offered singly.
constexpr std::size_t kSamplesAtEachEnd = 2048;

constexpr double kSinglePrecision = 1e-6;

std::span<const double> units_of(const PrintedTime& figure) {
  return figure.unit_us != 0 ? std::span(&figure.unit_us, 1) : std::span<const double>(kUnitsUs);
}

// A value that a program may print, and the chance that it prints this one.
struct Offer {
  double us;
  double chance;
  Sequence end;  // it cannot be printed before
};

using Samples = std::span<const TimerSample>;

class Offers {
 public:
  explicit Offers(Samples samples) {
    sums_.push_back(0);
    for (const TimerSample& sample : samples) sums_.push_back(sums_.back() + sample.us);
    if (samples.size() == 1) {
      list_.push_back({samples[0].us, 1, samples[0].end});
      return;
    }
    add_single_samples(samples);
    add_means_and_sums(samples);
    for (const std::size_t dropped : {0, 1, 2, 3, 5, 10, 20}) {
      if (dropped + 1 < samples.size()) add_ranks(samples.subspan(dropped), dropped == 0 ? 1 : 0.1);
    }
    std::ranges::sort(list_, {}, &Offer::us);
  }

  [[nodiscard]] double least() const { return list_.front().us; }
  [[nodiscard]] double most() const { return list_.back().us; }
  [[nodiscard]] double total() const { return sums_.back(); }

  [[nodiscard]] std::span<const Offer> between(double least, double most) const {
    const auto first = std::ranges::lower_bound(list_, least, {}, &Offer::us);
    return {first, std::ranges::upper_bound(first, list_.end(), most, {}, &Offer::us)};
  }

  [[nodiscard]] double density(double least, double most, Sequence printed) const {
    double chance = 0;
    for (const Offer& offer : between(least, most))
      chance += offer.end < printed ? offer.chance : 0;
    return chance / std::log(most / std::max(least, most / 1000));
  }

 private:
  [[nodiscard]] double mean(std::size_t from, std::size_t to) const {
    return (sums_[to] - sums_[from]) / static_cast<double>(to - from);
  }

  void add_single_samples(Samples samples) {
    const auto count = static_cast<double>(samples.size());
    for (std::size_t i = 0; i < samples.size(); ++i) {
      if (i >= kSamplesAtEachEnd && i + kSamplesAtEachEnd < samples.size()) continue;
      list_.push_back({samples[i].us, 0.25 / count, samples[i].end});
      list_.push_back({mean(0, i + 1), 0.05 / count, samples[i].end});  // a running mean
      for (const std::size_t block : {5, 10, 20, 50, 100}) {
        // A log counts its steps from 0 or from 1.
        if (i + 1 >= block && (i + 1) % block < 2) {
          list_.push_back({mean(i + 1 - block, i + 1),
                           0.01 * static_cast<double>(block) / count / 2, samples[i].end});
        }
      }
    }
    list_.push_back({samples.back().us, 0.03, samples.back().end});
  }

  void add_means_and_sums(Samples samples) {
    const std::size_t count = samples.size();
    // A paused clock is stopped once more than the loop has passes.
    list_.push_back({sums_[count] / static_cast<double>(count - 1), 0.03, samples.back().end});
    for (std::size_t dropped = 0; dropped <= std::min(count / 2, kSamplesAtEachEnd); ++dropped) {
      const double chance = dropped == 0 ? 0.2 : 0.04 / static_cast<double>(dropped);
      list_.push_back({mean(dropped, count), chance, samples.back().end});
      list_.push_back({sums_[count] - sums_[dropped], chance / 2, samples.back().end});
    }
  }

  void add_ranks(Samples samples, double weight) {
    std::vector<double> values;
    values.reserve(samples.size());
    for (const TimerSample& sample : samples) values.push_back(sample.us);
    const auto middle = values.begin() + static_cast<std::ptrdiff_t>(values.size() / 2);
    std::ranges::nth_element(values, middle);
    const double below =
        values.size() % 2 == 0 ? *std::max_element(values.begin(), middle) : *middle;
    const auto [least, most] = std::ranges::minmax(values);
    for (const auto& [us, chance] :
         {std::pair(*middle, 0.06), std::pair((*middle + below) / 2, 0.06), std::pair(below, 0.01),
          std::pair(least, 0.07), std::pair(most, 0.03)}) {
      list_.push_back({us, chance * weight, samples.back().end});
    }
  }

  std::vector<double> sums_;  // of the samples before each
  std::vector<Offer> list_;   // ascending
};

// The whole window, or one of the most calls that it can hold, is what programs mostly print.
double chance_of_repeats(const std::vector<double>& repeats, double count) {
  if (repeats.size() == 1) return 1;
  if (count == 1 || count == repeats.back()) return 0.4;
  return 0.2 / static_cast<double>(repeats.size() - 2);
}

struct Fit {
  double density = 0;
  bool stands_out = false;  // next to it, a figure would seldom have fitted
};

class SeriesFit {
 public:
  explicit SeriesFit(const TimerSeries& timer)
      : timer_(timer), offers_(timer.samples), range_(range_of(timer.samples)) {}

  // No figure outside these can fit.
  [[nodiscard]] double least() const {
    return offers_.least() * (1 - kLoose) - kCutUs - timer_.noise_us;
  }
  [[nodiscard]] double most() const { return offers_.most() * (1 + kLoose) + timer_.noise_us; }

  [[nodiscard]] Fit of(double least_us, double most_us, Sequence printed) const {
    const double least = least_us * (1 - kSinglePrecision) - timer_.noise_us;
    const double most = most_us * (1 + kSinglePrecision) + timer_.noise_us;
    const double exact = offers_.density(least, most, printed);
    const double width = most - least;
    // Some programs first cut each reading to whole microseconds.
    Fit fit{0.8 * exact + 0.2 * offers_.density(least, most + kCutUs, printed),
            exact > 0 && offers_.between(least - 8 * width, most + 8 * width).size() <= 4};
    if (!timer_.fits_loosely || printed < timer_.samples.front().end) return fit;
    for (const auto& [low, high] : {range_, std::pair(offers_.total(), offers_.total())}) {
      if (most < low * (1 - kLoose) || least > high * (1 + kLoose)) continue;
      fit.density += 0.15 / std::log(std::max(most, high * (1 + kLoose)) /
                                     std::max(std::min(least, low * (1 - kLoose)), high / 1e6));
    }
    return fit;
  }

 private:
  static constexpr double kLoose = 0.03;
  static constexpr double kCutUs = 1;

  static std::pair<double, double> range_of(Samples samples) {
    const auto [least, most] = std::ranges::minmax(samples, {}, &TimerSample::us);
    return {least.us, most.us};
  }

  const TimerSeries& timer_;
  Offers offers_;
  std::pair<double, double> range_;
};

struct ColumnHits {
  std::size_t all = 0;
  std::size_t standing_out = 0;
};

// One hit in a long column is what chance gives. Most of a column is a series.
double column_weight(ColumnHits hits, std::uint32_t size) {
  const double share = std::min(1.0, static_cast<double>(hits.all) / std::max(size, 1U));
  if (hits.all < 3 || share < 0.5) return share;
  const auto at_most = [](std::size_t count, std::size_t limit) {
    return static_cast<double>(std::min(count, limit));
  };
  return share * at_most(hits.all, 10) * std::pow(3, at_most(hits.standing_out, 8));
}

}  // namespace

bool PrintedTime::may_be(double us) const {
  return std::ranges::any_of(units_of(*this), [&](double unit) {
    return us >= least * unit * (1 - kSinglePrecision) &&
           us <= most * unit * (1 + kSinglePrecision);
  });
}

PrintedTime printed_time(const trace::Figure& figure) {
  const double last_digit = std::pow(10.0, std::clamp(figure.exponent, -30, 30));
  const auto digits = static_cast<double>(figure.digits);
  // A whole number may have been cut off rather than rounded. Without a unit it is mostly a count.
  const bool is_whole = figure.exponent == 0;
  const double columns = figure.columns;
  return {.least = (digits - 0.5) * last_digit,
          .most = (digits + (is_whole ? 1 : 0.5)) * last_digit,
          .unit_us = figure.unit_ns / 1e3,
          .prior = figure.unit_ns != 0 ? 20 / std::max(columns, 4.0)
                                       : (is_whole ? 0.1 : 4) / (2 + columns),
          .entry = figure.entry,
          .column = figure.column,
          .column_size = figure.column_size};
}

PrintedTime claimed_time(double least_us, double most_us, std::size_t count) {
  return {.least = least_us,
          .most = most_us,
          .unit_us = 1,
          .prior = 50,
          .column = std::numeric_limits<std::uint32_t>::max(),
          .column_size = static_cast<std::uint32_t>(count)};
}

FigureFit::FigureFit(std::span<const PrintedTime> figures) : figures_(figures) {
  for (std::size_t i = 0; i < figures.size(); ++i) {
    const PrintedTime& figure = figures[i];
    // A zero fits whatever is short.
    const bool is_usable =
        figure.least > 0 && figure.least < figure.most && std::isfinite(figure.most);
    if (!is_usable) continue;
    for (const double unit : units_of(figure)) {
      meanings_.push_back({figure.least * unit, figure.most * unit,
                           figure.prior / static_cast<double>(units_of(figure).size()), i,
                           figure.unit_us == 0 && unit == kUnitsUs.front()});
    }
  }
  std::ranges::stable_sort(meanings_, {}, &Meaning::most_us);
}

std::vector<FigureFit::Support> FigureFit::supports(const TimerSeries& timer) const {
  // The widest is a whole 1, which stands for a half to two.
  constexpr double kWidestMeaning = 4;
  const SeriesFit series(timer);
  std::map<std::size_t, Fit> fits;
  for (const double count : timer.repeats) {
    for (auto meaning =
             std::ranges::lower_bound(meanings_, series.least() / count, {}, &Meaning::most_us);
         meaning != meanings_.end() && meaning->most_us * count <= series.most() * kWidestMeaning;
         ++meaning) {
      if (timer.is_coarse && meaning->assumes_nanoseconds) continue;
      const Fit fit = series.of(meaning->least_us * count, meaning->most_us * count,
                                figures_[meaning->figure].entry);
      if (!(fit.density > 0)) continue;
      Fit& sum = fits[meaning->figure];
      sum.density += fit.density * meaning->prior * chance_of_repeats(timer.repeats, count);
      sum.stands_out = sum.stands_out || fit.stands_out;
    }
  }
  std::map<std::uint32_t, ColumnHits> hits;
  for (const auto& [figure, fit] : fits) {
    ColumnHits& column = hits[figures_[figure].column];
    ++column.all;
    column.standing_out += fit.stands_out ? 1 : 0;
  }
  std::vector<Support> supports;
  supports.reserve(fits.size());
  for (const auto& [figure, fit] : fits) {
    const PrintedTime& printed = figures_[figure];
    supports.push_back({figure, timer.share * fit.density / kChanceDensity *
                                    column_weight(hits.at(printed.column), printed.column_size)});
  }
  return supports;
}

}  // namespace gaia::analysis
