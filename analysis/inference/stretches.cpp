#include "analysis/inference/stretches.h"

#include <map>

namespace gaia::analysis {
namespace {

// These bound the time and the memory, whatever the program does.
constexpr std::size_t kMostStretches = 2'000'000;
constexpr std::size_t kMostPairsOfLines = 50'000;
constexpr std::size_t kMostLinesBack = 64;
constexpr std::size_t kMostParts = 32;
constexpr std::size_t kMostLinesFromEarlyRead = 32;

std::uint64_t hash_of(const Task& task) {
  std::uint64_t hash = static_cast<std::uint64_t>(task.kernel) + 1;
  for (const std::uint64_t word :
       {task.bytes, std::uint64_t{task.grid[0]}, std::uint64_t{task.grid[1]},
        std::uint64_t{task.grid[2]}, std::uint64_t{task.nodes.size()}}) {
    hash = (hash ^ word ^ hash >> 29) * 0x9e3779b97f4a7c15;
  }
  return hash;
}

// One function makes both, itself or through the same helper.
bool are_siblings(const Symbols& symbols, const Stretch& stretch) {
  return std::ranges::equal(symbols.frames(stretch.start->origin.stack),
                            symbols.frames(stretch.stop->origin.stack), same_function);
}

// The reads of one timer, by the line that makes them.
class ReadLines {
 public:
  ReadLines(const Reads& timer, const Symbols& symbols) {
    for (const ClockRead* const read : timer)
      reads_[symbols.place(read->origin.stack)].push_back(read);
  }

  [[nodiscard]] std::size_t size() const { return reads_.size(); }

  // The last read of `stop`'s line before `start`'s line is reached again.
  [[nodiscard]] const ClockRead* last_stop(const Stretch& stretch, PlaceId start,
                                           PlaceId stop) const {
    const Reads& starts = reads_.at(start);
    const Reads& stops = reads_.at(stop);
    const auto again = std::ranges::upper_bound(starts, stretch.start);
    return again == starts.end() ? stops.back()
                                 : *std::prev(std::ranges::lower_bound(stops, *again));
  }

  // The first and the last read of each line.
  [[nodiscard]] Reads ends() const {
    Reads ends;
    for (const auto& [line, reads] : reads_) {
      ends.push_back(reads.front());
      if (reads.size() > 1) ends.push_back(reads.back());
    }
    std::ranges::sort(ends);
    return ends;
  }

 private:
  std::map<PlaceId, Reads> reads_;
};

}  // namespace

Stretches::Stretches(const TimerReads& reads, const Symbols& symbols)
    : reads_(reads), symbols_(symbols) {
  if (reads.timers().empty()) return;
  const Process& process = reads.process();
  work_hashes_.reserve(process.ops.size() + 1);
  work_hashes_.push_back(0);
  for (OpId op{}; op < process.ops.next_id(); ++op) {
    work_hashes_.push_back(work_hashes_.back() +
                           (process.does_work(op) ? hash_of(process.task_of(op)) : 0));
  }
  for (const Reads& timer : reads.timers()) {
    if (microseconds_read(*timer.front(), *timer.back())) add_timer(timer);
  }
}

void Stretches::add_timer(const Reads& timer) {
  struct Pairs {
    std::vector<Stretch> stretches;
    std::size_t distance = 0;  // 1 where no other line's read lay between the first two
  };
  const auto line_of = [&](const ClockRead* read) { return symbols_.place(read->origin.stack); };
  const ReadLines lines(timer, symbols_);
  const std::size_t lines_back =
      std::clamp<std::size_t>(std::min(kMostStretches / reads_.process().clock_reads.size(),
                                       kMostPairsOfLines / lines.size()),
                              2, kMostLinesBack);
  std::map<std::pair<PlaceId, PlaceId>, Pairs> by_lines;
  std::map<PlaceId, std::vector<Stretch>> from_previous;
  Reads latest;  // of each line, the newest first
  for (const ClockRead* const read : timer) {
    if (!latest.empty()) from_previous[line_of(read)].push_back({latest.front(), read});
    for (std::size_t back = 0; back < latest.size(); ++back) {
      Pairs& pairs = by_lines[{line_of(latest[back]), line_of(read)}];
      if (pairs.stretches.empty()) pairs.distance = back + 1;
      pairs.stretches.push_back({latest[back], read});
      if (line_of(latest[back]) != line_of(read)) continue;
      latest.erase(latest.begin() + static_cast<std::ptrdiff_t>(back));
      break;
    }
    latest.insert(latest.begin(), read);
    latest.resize(std::min(latest.size(), lines_back));
  }

  for (auto& [ends, pairs] : by_lines) {
    const auto distance = static_cast<double>(pairs.distance);
    const double weight = are_siblings(symbols_, pairs.stretches.front())
                              ? 1 / distance
                              : 0.5 / (distance * distance);
    // A loop that polls, or that logs the time so far, may report its last read.
    std::vector<Stretch> to_last = pairs.stretches;
    bool differs = false;
    for (Stretch& stretch : to_last) {
      if (ends.first == ends.second) break;
      const ClockRead* const last = lines.last_stop(stretch, ends.first, ends.second);
      differs = std::exchange(stretch.stop, last) != last || differs;
    }
    if (differs) add_with_parts(std::move(to_last), weight / 2);
    add_with_parts(std::move(pairs.stretches), weight);
  }
  // A paused clock or a lap timer is started on one line, and restarted on another.
  for (const auto& [line, stretches] : from_previous) {
    if (line_of(stretches.front().start) != line_of(stretches.back().start))
      add_with_parts(stretches, 0.5);
  }
  add_stopwatches(from_previous);
  add_early_reads(lines.ends());
}

// One pair of helpers, such as `resume` and `pause`, that is called from several lines.
void Stretches::add_stopwatches(const std::map<PlaceId, std::vector<Stretch>>& from_previous) {
  std::map<HelperLines, std::vector<Stretch>> by_helpers;
  std::map<std::pair<trace::StackId, trace::StackId>, std::vector<Stretch>*> known;
  for (const auto& [line, stretches] : from_previous) {
    for (const Stretch& stretch : stretches) {
      const std::pair stacks(stretch.start->origin.stack, stretch.stop->origin.stack);
      std::vector<Stretch>*& all = known[stacks];
      if (all == nullptr) all = &by_helpers[helper_lines(symbols_, stacks.first, stacks.second)];
      all->push_back(stretch);
    }
  }
  for (auto& [helpers, stretches] : by_helpers) {
    if (symbols_.place(stretches.front().stop->origin.stack) ==
        symbols_.place(stretches.back().stop->origin.stack))
      continue;
    std::ranges::sort(stretches, {}, &Stretch::stop);
    add(std::move(stretches), 0.5);
  }
}

void Stretches::add_early_reads(const Reads& ends) {
  const std::vector<trace::EarlyRead>& all = reads_.process().early_reads;
  const trace::Clock clock = ends.front()->clock;
  const auto count = static_cast<double>(std::ranges::count(all, clock, &trace::EarlyRead::clock));
  for (std::size_t i = 0; i < ends.size(); ++i) {
    const bool is_last = i + 1 == ends.size();
    if (i >= kMostLinesFromEarlyRead && !is_last) continue;
    for (const trace::EarlyRead& read : all) {
      if (read.clock != clock) continue;
      const Origin& stop = ends[i]->origin;
      early_reads_.push_back({{.time_ns = read.time_ns, .thread = stop.thread, .stack = stop.stack},
                              read.reading_ns,
                              clock});
      add({{&early_reads_.back(), ends[i]}}, 1 / count / static_cast<double>(is_last ? 1 : i + 1));
    }
  }
}

void Stretches::add_with_parts(std::vector<Stretch> stretches, double weight) {
  std::map<std::uint64_t, std::size_t> indices;
  std::vector<std::vector<Stretch>> parts;
  for (const Stretch& stretch : stretches) {
    const auto [slot, is_new] = indices.try_emplace(signature_of(stretch), parts.size());
    if (is_new && parts.size() == kMostParts) return add(std::move(stretches), weight);
    if (is_new) parts.emplace_back();
    parts[slot->second].push_back(stretch);
  }
  if (parts.size() == 1) return add(std::move(stretches), weight);
  add(std::move(stretches), weight / 2);
  for (std::vector<Stretch>& part : parts)
    add(std::move(part), weight / 2 / static_cast<double>(parts.size()));
}

void Stretches::add(std::vector<Stretch> stretches, double weight) {
  StretchSeries series{.stretches = std::move(stretches), .weight = weight};
  for (const auto& [start, stop] : series.stretches) {
    series.has_work = series.has_work || reads_.has_work(start, stop);
    series.ends_early = series.ends_early || reads_.ends_early(start, stop);
  }
  series_.push_back(std::move(series));
}

std::uint64_t Stretches::signature_of(const Stretch& stretch) const {
  const Process& process = reads_.process();
  const std::uint64_t before = work_hashes_[process.first_op_from(stretch.start->origin.entry)];
  return work_hashes_[process.first_op_from(stretch.stop->origin.entry)] - before +
         (reads_.ends_early(stretch.start, stretch.stop) ? 1 : 0);
}

}  // namespace gaia::analysis
