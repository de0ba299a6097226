// Sums up all the windows, and chooses those that are drawn in full.
#include "cli/render/timeline.h"

#include <cmath>
#include <numeric>

#include "analysis/report/statistics.h"
#include "cli/render/drawing.h"

namespace gaia::drawing {
namespace {

// What keeps the page quick to open, whatever the trace holds.
constexpr std::size_t kMostGroups = 300;
constexpr std::size_t kMostGroupsInAll = 30'000;
constexpr std::size_t kMostWindowsOfBenchmark = 12;
constexpr std::size_t kMostWindowsInAll = 300;
constexpr std::size_t kMostBarsInAll = 100'000;

struct Measures {
  std::optional<double> reported_us;
  std::optional<double> device_us;
  bool has_escape = false;
  bool has_stray = false;  // drawn with this window, though it need not be this one's
  double host_us = 0;      // between the calls that make its marks
};

struct Choice {
  std::size_t window = 0;
  const char* reason = "";
};

std::vector<Measures> measure(const Benchmark& benchmark, const Strays& strays) {
  const Process& process = *benchmark.process;
  std::vector<Measures> all;
  for (const Window& window : benchmark.windows) {
    const auto is_escaping = [&](OpId op) { return escapes(standing_in(process, window, op)); };
    const bool is_number = std::isfinite(window.reported_us.value_or(0));
    all.push_back({.reported_us = is_number ? window.reported_us : std::nullopt,
                   .device_us = busy_us(process, window.work),
                   .has_escape = std::ranges::any_of(window.work, is_escaping),
                   .has_stray = !strays.of(all.size()).empty(),
                   .host_us = microseconds_between(window.start, window.stop)});
  }
  return all;
}

std::optional<WindowGroup::Times> times_of(std::span<const Measures> windows,
                                           std::optional<double> Measures::*time) {
  std::vector<double> values;
  for (const Measures& window : windows) {
    if (window.*time) values.push_back(*(window.*time));
  }
  if (values.empty()) return std::nullopt;
  const auto [least, most] = std::ranges::minmax(values);
  return WindowGroup::Times{least, median(std::move(values)).value_or(0), most};
}

std::vector<WindowGroup> group(std::span<const Measures> all, std::size_t most_groups) {
  const std::size_t size = (all.size() + most_groups - 1) / most_groups;
  std::vector<WindowGroup> groups;
  for (std::size_t first = 0; first < all.size(); first += size) {
    const auto windows = all.subspan(first, std::min(size, all.size() - first));
    groups.push_back(
        {first, windows.size(),
         static_cast<std::size_t>(std::ranges::count_if(windows, &Measures::has_escape)),
         times_of(windows, &Measures::reported_us), times_of(windows, &Measures::device_us)});
  }
  return groups;
}

// Of the middle half by reported time, the median by the host's: neither side stalled in it.
std::size_t typical_of(std::span<const std::size_t> by_time, std::span<const Measures> all) {
  const auto quarter = static_cast<std::ptrdiff_t>(by_time.size() / 4);
  std::vector<std::size_t> middle(by_time.begin() + quarter, by_time.end() - quarter);
  std::ranges::stable_sort(middle, {}, [&](std::size_t i) { return all[i].host_us; });
  return middle[(middle.size() - 1) / 2];
}

// The most telling first. That is a typical one, as a first window also pays for loading code.
std::vector<Choice> choose(std::span<const Measures> all) {
  std::vector<Choice> choices;
  const auto add = [&](std::size_t window, const char* reason) {
    if (choices.size() < kMostWindowsOfBenchmark &&
        std::ranges::count(choices, window, &Choice::window) == 0)
      choices.push_back({window, reason});
  };
  std::vector<std::size_t> by_time(all.size());
  std::iota(by_time.begin(), by_time.end(), 0);
  std::ranges::stable_sort(by_time, {}, [&](std::size_t i) { return all[i].reported_us; });
  std::vector<std::size_t> escaping = by_time;
  std::erase_if(escaping, [&](std::size_t i) { return !all[i].has_escape && !all[i].has_stray; });

  if (!escaping.empty() && escaping.size() < all.size())
    add(typical_of(escaping, all), "shows an escape");
  add(typical_of(by_time, all), "typical");
  add(0, "first");
  if (!escaping.empty()) add(std::ranges::min(escaping), "first escape");
  add(by_time.front(), "shortest");
  add(by_time.back(), "longest");
  add(all.size() - 1, "last");
  if (all.size() <= kMostWindowsOfBenchmark) {
    for (std::size_t i = 0; i < all.size(); ++i) add(i, "");
  }
  return choices;
}

// Those with findings, then the program's own, then the libraries'.
std::vector<std::size_t> by_interest(const Report& report) {
  std::vector<int> ranks;
  ranks.reserve(report.benchmarks.size());
  for (const BenchmarkSummary& summary : report.benchmarks)
    ranks.push_back(summary.by_library ? 4 : summary.judged ? 2 : 3);
  for (const Finding& finding : report.findings) {
    if (!finding.benchmark || finding.suppressed || finding.severity == Severity::note) continue;
    int& rank = ranks[*finding.benchmark];
    rank = std::min(rank, static_cast<int>(finding.severity));
  }
  std::vector<std::size_t> order(ranks.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t i) { return ranks[i]; });
  return order;
}

DrawnWindow draw_choice(const Benchmark& benchmark, const Symbols& symbols, const Strays& strays,
                        const Choice& choice, CallTable& calls) {
  const Process& process = *benchmark.process;
  const Window& window = benchmark.windows[choice.window];
  const std::span<const Stray> its_strays = strays.of(choice.window);
  DrawnWindow drawn{choice.window, choice.reason, window.reported_us,
                    busy_us(process, window.work)};
  const bool saw_device =
      !process.spans.empty() ||
      std::ranges::any_of(its_strays, [](auto& stray) { return !stray.process->spans.empty(); });
  const bool runs_kernel =
      std::ranges::any_of(window.work, [&](OpId op) { return process.runs_kernel(op); });
  for (const Timeline::Basis basis : {Timeline::Basis::measured, Timeline::Basis::order}) {
    if (basis == Timeline::Basis::order || drawn.device_us || (saw_device && !runs_kernel))
      drawn.timelines.push_back(draw_timeline(process, symbols, window, its_strays, basis, calls));
  }
  return drawn;
}

}  // namespace

Pictures draw_run(const JudgedRun& judged, const Symbols& symbols) {
  const std::size_t count = judged.benchmarks.size();
  Pictures pictures{std::vector<BenchmarkPictures>(count)};
  std::vector<Strays> strays;
  std::vector<std::vector<Choice>> choices;
  for (std::size_t i = 0; i < count; ++i) {
    const std::vector<Measures> measures =
        measure(judged.benchmarks[i], strays.emplace_back(judged, symbols, i));
    pictures.benchmarks[i].groups =
        group(measures, std::clamp<std::size_t>(kMostGroupsInAll / count, 1, kMostGroups));
    choices.push_back(choose(measures));
    if (judged.benchmarks[i].by_library) choices.back().resize(1);
  }

  // Every benchmark gets its first window before any gets a second.
  CallTable calls(symbols);
  const std::vector<std::size_t> order = by_interest(judged.report);
  std::size_t windows = 0;
  std::size_t bars = 0;
  for (std::size_t round = 0; round < kMostWindowsOfBenchmark; ++round) {
    for (const std::size_t i : order) {
      if (round >= choices[i].size() || windows >= kMostWindowsInAll || bars >= kMostBarsInAll)
        continue;
      const DrawnWindow& drawn = pictures.benchmarks[i].windows.emplace_back(
          draw_choice(judged.benchmarks[i], symbols, strays[i], choices[i][round], calls));
      ++windows;
      for (const Timeline& timeline : drawn.timelines)
        bars += timeline.bars.size() + timeline.labels.size();
    }
  }
  pictures.calls = std::move(calls).finish();
  return pictures;
}

}  // namespace gaia::drawing
