#include "analysis/inference/printed_timers.h"

#include <map>

#include "analysis/inference/repeats.h"

namespace gaia::analysis {
namespace {

// Odds against all other explanations together.
constexpr double kSureOdds = 19;
constexpr double kLikelyOdds = 2;

double weight_of(const PrintedTimers::Timer& timer) {
  if (timer.series == nullptr) return 1;
  return timer.series->weight * (timer.has_work() ? 1 : 0.25);
}

TimerSeries series_of(const TimerReads& reads, const StretchSeries& series) {
  // The trace's own reading of the time follows the program's by about this much.
  constexpr double kLagUs = 3;
  // Programs keep the real time in a double, of seconds since 1970.
  constexpr double kRealTimeNoiseUs = 0.3;
  // Counting the work of every distant pair of reads would take long.
  constexpr std::uint32_t kCheapWork = 1000;

  TimerSeries timer{.repeats = {1}, .fits_loosely = series.has_work && !series.ends_early};
  timer.samples.reserve(series.stretches.size());
  for (const auto& [start, stop] : series.stretches)
    timer.samples.push_back({microseconds_read(*start, *stop).value_or(0), stop->origin.entry});
  const auto working = std::find_if(
      series.stretches.rbegin(), std::prev(series.stretches.rend()),
      [&](const Stretch& stretch) { return reads.has_work(stretch.start, stretch.stop); });
  const auto [start, stop] = *working;
  timer.noise_us = stop->clock == trace::Clock::real_time ? kRealTimeNoiseUs : 0.001;
  if (stop->reading_ns == 0) timer.noise_us = kLagUs;
  if (series.weight >= 0.1 || reads.work_before(stop) - reads.work_before(start) <= kCheapWork) {
    const Process& process = reads.process();
    timer.repeats =
        repeat_counts(count_work(process, work_between(process, start->origin, stop->origin)));
  }
  return timer;
}

TimerSeries series_of(const Process& process, std::span<const Window> windows,
                      const std::vector<std::size_t>& indices) {
  TimerSeries timer{.repeats = repeat_counts(count_work(process, windows[indices.back()].work)),
                    .fits_loosely = true,
                    .is_coarse = true};
  for (const std::size_t i : indices)
    timer.samples.push_back({windows[i].reported_us.value_or(0), windows[i].stop.entry});
  return timer;
}

}  // namespace

PrintedTimers::PrintedTimers(const TimerReads& reads, const Symbols& symbols,
                             std::span<const Window> windows, std::span<const PrintedTime> figures)
    : stretches_(reads, symbols), fitting_(figures.size()) {
  for (const StretchSeries& series : stretches_.all()) timers_.push_back({.series = &series});
  add_event_timers(symbols, windows);
  double all_weights = 0;
  for (const Timer& timer : timers_) all_weights += weight_of(timer);

  const FigureFit fit(figures);
  std::vector<std::vector<Source>> sources(figures.size());
  for (std::size_t i = 0; i < timers_.size(); ++i) {
    const Timer& timer = timers_[i];
    TimerSeries series = timer.series != nullptr
                             ? series_of(reads, *timer.series)
                             : series_of(reads.process(), windows, timer.event_windows);
    series.share = weight_of(timer) / all_weights;
    const std::vector<FigureFit::Support> supports = fit.supports(series);
    std::map<std::uint32_t, double> column_odds;
    for (const auto& [figure, odds] : supports) column_odds[figures[figure].column] += odds;
    for (const auto& [figure, odds] : supports)
      sources[figure].push_back({i, odds, column_odds[figures[figure].column]});
  }
  for (std::size_t i = 0; i < figures.size(); ++i) {
    if (!sources[i].empty()) weigh(i, figures[i], sources[i]);
  }
}

void PrintedTimers::add_event_timers(const Symbols& symbols, std::span<const Window> windows) {
  const CodeRoles roles(symbols);
  std::map<std::pair<PlaceId, PlaceId>, std::size_t> indices;
  for (std::size_t i = 0; i < windows.size(); ++i) {
    const Window& window = windows[i];
    if (window.kind != WindowKind::event || roles.is_librarys_own(window.start.stack)) continue;
    const auto [slot, is_new] = indices.try_emplace(
        {symbols.place(window.start.stack), symbols.place(window.stop.stack)}, timers_.size());
    if (is_new) timers_.emplace_back();
    timers_[slot->second].event_windows.push_back(i);
  }
}

void PrintedTimers::weigh(std::size_t index, const PrintedTime& figure,
                          std::span<const Source> sources) {
  double early = 0;
  double sound = 0;
  for (const Source& source : sources)
    (timers_[source.timer].ends_early() ? early : sound) += source.odds;
  const bool is_early = early > kSureOdds * sound;
  double best_odds = 0;
  for (const Source& source : sources) {
    if (timers_[source.timer].ends_early() == is_early)
      best_odds = std::max(best_odds, source.odds);
  }
  // Stretches of about one length fit each other's figures now and then, so the column decides.
  const auto is_rival = [&](const Source& source) {
    return timers_[source.timer].ends_early() == is_early && 10 * source.odds >= best_odds;
  };
  const Source& best = *std::ranges::max_element(
      sources, {}, [&](const Source& source) { return is_rival(source) ? source.column_odds : 0; });
  Printed printed = Printed::not_seen;
  if (is_early ? early >= kSureOdds * (1 + sound) : sound >= kSureOdds && sound >= early) {
    printed = Printed::yes;
  } else if (is_early && figure.unit_us != 0 && early >= kLikelyOdds + kSureOdds * sound) {
    printed = Printed::perhaps;
  }
  if (printed != Printed::not_seen) {
    Timer& timer = timers_[best.timer];
    timer.printed = std::max(timer.printed, printed);
    timer.columns.insert(figure.column);
    fitting_[index] = timer.has_work();
  }
  if (is_early || sound < 0.5) return;
  for (const Source& source : sources) {
    Timer& timer = timers_[source.timer];
    if (!is_rival(source) || !timer.has_work()) continue;
    timer.may_be_printed = true;
    fitting_[index] = true;
  }
}

}  // namespace gaia::analysis
