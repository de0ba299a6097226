#include "analysis/inference/printed_windows.h"

#include <map>

#include "analysis/inference/find_windows.h"
#include "analysis/inference/printed_timers.h"
#include "analysis/model/sorting.h"

namespace gaia::analysis {
namespace {

using PrintedTimer = PrintedTimers::Timer;
using WorkRange = std::pair<std::uint32_t, std::uint32_t>;  // counts pieces of work

class FigureFollower {
 public:
  FigureFollower(const TimerReads& reads, const Symbols& symbols,
                 std::span<const PrintedTime> figures, std::vector<Window>& windows)
      : reads_(reads),
        process_(reads.process()),
        symbols_(symbols),
        windows_(windows),
        timers_(reads, symbols, windows, figures) {}

  void follow() {
    for (const PrintedTimer& timer : timers_.all()) {
      if (timer.printed == Printed::not_seen) continue;
      for (const std::size_t i : timer.event_windows) windows_[i].printed = timer.printed;
    }
    if (reads_.timers().empty()) return;
    index_windows();
    find_sound_timings();
    for (const PrintedTimer& timer : timers_.all()) {
      if (timer.series == nullptr || timer.printed == Printed::not_seen) continue;
      const bool is_timestamp = is_log_of_time_so_far(timer);
      for (const Stretch& stretch : timer.series->stretches) {
        if (reads_.has_work(stretch.start, stretch.stop))
          follow(stretch, timer.printed, is_timestamp);
      }
    }
    excuse_parts_of_printed_windows();
  }

 private:
  // Structure pairs a total's last read with the last read of the loop inside it.
  void excuse_parts_of_printed_windows() {
    Sequence printed_stop = kNever;
    for (const auto& [key, index] : clock_windows_) {
      Window& window = windows_[index];
      if (window.printed == Printed::yes) {
        printed_stop = key.first;
      } else if (key.first == printed_stop && window.excuse != Excuse::no_timing &&
                 !outstanding_in(process_, window).empty()) {
        window.excuse = Excuse::no_timing;
        window.reason = Reason::part_of_printed;
      }
    }
  }

  [[nodiscard]] WorkRange range_of(const Window& window) const {
    return {reads_.work_before(window.work.front()), reads_.work_before(window.work.back()) + 1};
  }
  [[nodiscard]] WorkRange range_of(const Stretch& stretch) const {
    return {reads_.work_before(stretch.start), reads_.work_before(stretch.stop)};
  }

  void index_windows() {
    for (std::size_t i = 0; i < windows_.size(); ++i) {
      const Window& window = windows_[i];
      if (window.work.empty()) continue;
      if (window.kind == WindowKind::clock)
        clock_windows_.try_emplace({window.stop.entry, range_of(window).first}, i);
      if (window.excuse != Excuse::no_timing &&
          !CodeRoles(symbols_).is_librarys_own(window.start.stack))
        timed_.push_back(range_of(window));
      if (window.kind == WindowKind::clock && window.excuse == Excuse::none &&
          !window.counts_cpu_time && outstanding_in(process_, window).empty())
        sound_windows_.try_emplace(range_of(window), i);
      // What a profiler told the program is not in the trace.
      if (window.kind == WindowKind::cupti) sound_.push_back(range_of(window));
    }
    keep_sorted(timed_);
    for (std::size_t i = 1; i < timed_.size(); ++i)
      timed_[i].second = std::max(timed_[i].second, timed_[i - 1].second);
  }

  void find_sound_timings() {
    for (const PrintedTimer& timer : timers_.all()) {
      if (!timer.may_be_printed) continue;
      for (const std::size_t i : timer.event_windows) {
        if (!windows_[i].work.empty()) sound_.push_back(range_of(windows_[i]));
      }
      if (timer.series == nullptr) continue;
      for (const Stretch& stretch : timer.series->stretches) sound_.push_back(range_of(stretch));
    }
    keep_sorted(sound_);
  }

  // One column gives the time since one read, at several later ones.
  [[nodiscard]] bool is_log_of_time_so_far(const PrintedTimer& timer) const {
    const std::vector<Stretch>& own = timer.series->stretches;
    if (!timer.ends_early() || own.size() > 1) return false;
    std::set<const ClockRead*> stops;
    std::set<PlaceId> lines;
    for (const PrintedTimer& other : timers_.all()) {
      if (other.series == nullptr ||
          other.series->stretches.front().start->origin.time_ns !=
              own.front().start->origin.time_ns ||
          std::ranges::find_first_of(other.columns, timer.columns) == other.columns.end()) {
        continue;
      }
      stops.insert(other.series->stretches.front().stop);
      lines.insert(symbols_.place(other.series->stretches.front().stop->origin.stack));
    }
    return stops.size() >= 3 || lines.size() < stops.size();
  }

  [[nodiscard]] bool overlaps_timed_work(WorkRange range) const {
    const auto later = std::ranges::lower_bound(timed_, range.second, {}, &WorkRange::first);
    return later != timed_.begin() && std::prev(later)->second > range.first;
  }

  // Sound timings that hold nothing else cover all that the window leaves outstanding.
  [[nodiscard]] bool is_printed_soundly_too(const Window& window) const {
    const auto [first, end] = range_of(window);
    auto sound = std::ranges::lower_bound(sound_, first, {}, &WorkRange::first);
    std::uint32_t covered_until = first;
    return std::ranges::all_of(window.work, [&, end = end](OpId op) {
      const std::uint32_t number = reads_.work_before(op);
      for (; sound != sound_.end() && sound->first <= number; ++sound) {
        if (sound->second <= end) covered_until = std::max(covered_until, sound->second);
      }
      return number < covered_until || !process_.uses_device(op) || encloses(process_, window, op);
    });
  }

  void follow(const Stretch& stretch, Printed printed, bool is_timestamp) {
    const bool ends_early = reads_.ends_early(stretch.start, stretch.stop);
    const std::pair key(stretch.stop->origin.entry, range_of(stretch).first);
    auto slot = clock_windows_.find(key);
    if (slot == clock_windows_.end()) {
      // A sound total round other timings adds nothing to them.
      if (!ends_early && overlaps_timed_work(range_of(stretch))) {
        const auto same = sound_windows_.find(range_of(stretch));
        if (same != sound_windows_.end() && stretch.stop->clock != trace::Clock::cpu)
          windows_[same->second].printed = printed;
        return;
      }
      Window window = reads_.window(stretch.start, stretch.stop);
      if (window.work.empty()) return;
      window.excuse = Excuse::no_timing;
      slot = clock_windows_.emplace(key, windows_.size()).first;
      windows_.push_back(std::move(window));
    }
    Window& window = windows_[slot->second];
    if (ends_early && is_timestamp) {
      if (window.excuse == Excuse::no_timing) window.reason = Reason::timestamp;
    } else if (ends_early && is_printed_soundly_too(window)) {
      window.excuse = Excuse::no_timing;
      window.reason = Reason::printed_beside_sound;
    } else if (window.excuse == Excuse::no_timing) {
      window.excuse = Excuse::none;
      window.reason = Reason::printed_figure;
      window.printed = printed;
    } else {
      window.printed = std::max(window.printed, printed);
    }
  }

  const TimerReads& reads_;
  const Process& process_;
  const Symbols& symbols_;
  std::vector<Window>& windows_;
  PrintedTimers timers_;
  // By their stop and their first work: reads with no work between them start the same window.
  std::map<std::pair<Sequence, std::uint32_t>, std::size_t> clock_windows_;
  std::map<WorkRange, std::size_t> sound_windows_;
  std::vector<WorkRange> timed_;  // each ends no earlier than those before it
  std::vector<WorkRange> sound_;  // and printed
};

}  // namespace

void follow_figures(const TimerReads& reads, const Symbols& symbols,
                    std::span<const PrintedTime> figures, std::vector<Window>& windows) {
  if (!figures.empty()) FigureFollower(reads, symbols, figures, windows).follow();
}

std::vector<trace::Figure> fitting_figures(const Process& process, const Symbols& symbols,
                                           std::span<const trace::Figure> figures) {
  std::vector<trace::Figure> fitting;
  if (figures.empty()) return fitting;
  std::vector<PrintedTime> times;
  std::ranges::transform(figures, std::back_inserter(times), printed_time);
  const TimerReads reads(process, symbols);
  const PrintedTimers timers(reads, symbols, find_event_windows(process), times);
  for (std::size_t i = 0; i < figures.size(); ++i) {
    if (timers.fits(i)) fitting.push_back(figures[i]);
  }
  return fitting;
}

}  // namespace gaia::analysis
