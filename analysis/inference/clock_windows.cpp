#include "analysis/inference/clock_windows.h"

#include <map>
#include <set>

#include "analysis/model/sorting.h"

namespace gaia::analysis {
namespace {

using Frames = std::span<const trace::Frame>;

// Where a read stands in its owner's loop. A macro puts both of its reads on one line.
using Position = std::pair<std::size_t, std::size_t>;  // of its line, and of its address

// A site that the first pass skipped, such as a poll, takes its place behind the one that it
// follows.
template <class Site>
std::map<Site, std::size_t> rank_in_pass(const std::vector<Site>& sites) {
  std::map<Site, std::size_t> ranks;
  std::vector<Site> pass;
  for (std::size_t i = 0; i < sites.size(); ++i) {
    if (!ranks.emplace(sites[i], 0).second) continue;
    pass.insert(i == 0 ? pass.end() : std::ranges::find(pass, sites[i - 1]) + 1, sites[i]);
  }
  for (std::size_t i = 0; i < pass.size(); ++i) ranks[pass[i]] = i;
  return ranks;
}

class Pairing {
 public:
  Pairing(const TimerReads& reads, const Symbols& symbols, std::span<const Window> others)
      : reads_(reads),
        process_(reads.process()),
        symbols_(symbols),
        timed_otherwise_(process_.ops.size()),
        used_(process_.clock_reads.size()) {
    const CodeRoles roles(symbols);
    for (const Window& window : others) {
      for (const OpId op : window.work) timed_otherwise_[op] = true;
      if (!roles.is_librarys_own(window.start.stack)) other_starts_.push_back(&window);
    }
    keep_sorted(other_starts_, [](const Window* window) { return window->start.entry; });
    windows_.reserve(process_.clock_reads.size());  // unused room takes no memory
  }

  // `reads` all lie beneath the same `depth` outer calls. Gives those that no function there owns.
  Reads descend(const Reads& reads, std::size_t depth) {
    using FunctionKey = std::tuple<Symbols::FrameKey, trace::TextId, trace::TextId, std::uint64_t>;
    std::map<FunctionKey, Reads> callees;
    Reads pool;
    for (const ClockRead* const read : reads) {
      const Frames frames = symbols_.frames(read->origin.stack);
      if (frames.size() <= depth) {
        pool.push_back(read);
        continue;
      }
      const trace::Frame& callee = frames[frames.size() - 1 - depth];
      const bool named = callee.function != trace::TextId::none;
      callees[{depth > 0 ? Symbols::key_of(frames[frames.size() - depth]) : Symbols::FrameKey(),
               callee.module, callee.function, named ? 0 : callee.function_offset}]
          .push_back(read);
    }
    for (const auto& callee : callees) {
      const Reads passed_up = descend(callee.second, depth + 1);
      pool.insert(pool.end(), passed_up.begin(), passed_up.end());
    }
    keep_sorted(pool, [](const ClockRead* read) { return read->origin.entry; });
    return pair_up(pool, depth == 0) ? Reads() : pool;
  }

  std::vector<Window> finish() && {
    excuse_packages_timestamps();
    excuse_reads_inside_timed_code();
    for (const auto& [start, stop] : empty_) {
      // Between two timings lies no window, however empty.
      if (!used_[reads_.index_of(start)] && !used_[reads_.index_of(stop)])
        windows_.push_back(reads_.window(start, stop));
    }
    return std::move(windows_);
  }

 private:
  [[nodiscard]] std::vector<Position> positions_of(const Reads& pool) const {
    std::vector<PlaceId> lines;
    std::vector<trace::StackId> addresses;
    for (const ClockRead* const read : pool) {
      lines.push_back(symbols_.place(read->origin.stack));
      addresses.push_back(read->origin.stack);
    }
    const auto line_ranks = rank_in_pass(lines);
    const auto address_ranks = rank_in_pass(addresses);
    std::vector<Position> positions;
    positions.reserve(pool.size());
    if (line_ranks.size() > 2 && pool.size() >= 4 && is_stopwatch(pool)) {
      for (std::size_t i = 0; i < pool.size(); ++i) positions.emplace_back(i % 2, 0);
      return positions;
    }
    for (std::size_t i = 0; i < pool.size(); ++i) {
      // With several lines, two addresses on one of them are more often an unrolled loop.
      positions.emplace_back(line_ranks.at(lines[i]),
                             line_ranks.size() > 1 ? 0 : address_ranks.at(addresses[i]));
    }
    // A line may read the clock, submit work and read it again. Where one such stretch ever follows
    // another, the line ticks instead, unless the addresses tell its reads apart.
    std::vector<bool> holds_own_work(pool.size());
    std::set<PlaceId> ticking;
    for (std::size_t i = 0; i + 1 < pool.size(); ++i) {
      holds_own_work[i] = lines[i] == lines[i + 1] && works_on_its_line(pool[i], pool[i + 1]);
      if (i > 0 && holds_own_work[i - 1] && holds_own_work[i]) ticking.insert(lines[i]);
    }
    for (std::size_t i = 0; i + 1 < pool.size(); ++i) {
      if (positions[i] == positions[i + 1] && holds_own_work[i] &&
          (address_ranks.at(addresses[i]) < address_ranks.at(addresses[i + 1]) ||
           !ticking.contains(lines[i]))) {
        ++positions[i + 1].second;
      }
    }
    return positions;
  }

  // Two helpers take turns, from whatever lines they are called, and the first pair holds work.
  [[nodiscard]] bool is_stopwatch(const Reads& pool) const {
    const auto helpers_at = [&](std::size_t i) {
      return helper_lines(symbols_, pool[i]->origin.stack, pool[i + 1]->origin.stack);
    };
    const HelperLines first = helpers_at(0);
    if (!reads_.has_work(pool[0], pool[1]) || first.first == first.second) return false;
    for (std::size_t i = 2; i + 1 < pool.size(); i += 2) {
      if (helpers_at(i) != first) return false;
    }
    return true;
  }

  [[nodiscard]] bool works_on_its_line(const ClockRead* from, const ClockRead* to) const {
    if (!reads_.has_work(from, to)) return false;
    const Origin& work = process_.ops[process_.work_before(to->origin.entry)].origin;
    return share_a_line(symbols_.frames(from->origin.stack), symbols_.frames(work.stack));
  }

  // Gives whether these reads have work between them, and so are this function's own.
  bool pair_up(const Reads& pool, bool outermost) {
    const std::vector<Position> positions = positions_of(pool);
    bool owns = false;
    for (std::size_t i = 0; i + 1 < pool.size(); ++i) {
      const bool forward = positions[i] < positions[i + 1];
      if (reads_.has_work(pool[i], pool[i + 1])) {
        owns = owns || forward || outermost;
      } else if (forward) {
        empty_.try_emplace(pool[i], pool[i + 1]);
      }
    }
    for (std::size_t i = 0; owns && i + 1 < pool.size(); ++i) {
      if (positions[i] <= positions[i + 1] && reads_.has_work(pool[i], pool[i + 1]))
        add_window(pool, positions, i);
    }
    return owns;
  }

  void add_window(const Reads& pool, const std::vector<Position>& positions, std::size_t first) {
    Window window = reads_.window(pool[first], pool[first + 1]);
    const bool follows_window = used_[reads_.index_of(pool[first])];
    used_[reads_.index_of(pool[first])] = used_[reads_.index_of(pool[first + 1])] = true;
    const Sequence done = completion_of(window, false);
    if (window.kind == WindowKind::cupti || done < window.stop.entry) {
      return windows_.push_back(std::move(window));
    }
    // From here on the clock is read with work outstanding.
    const bool is_tick = positions[first] == positions[first + 1];
    if (is_tick) return;
    const auto set_aside = [&](Reason reason) {
      add_excused(pool[first], pool[first + 1], Excuse::no_timing, reason);
    };
    if (completion_of(window, true) < window.stop.entry) return set_aside(Reason::timed_otherwise);
    if (is_budget(window)) return set_aside(Reason::time_budget);
    if (follows_window &&
        helper_of(window.start, window.stop) != helper_of(window.stop, window.start)) {
      return set_aside(Reason::other_helper);
    }
    std::size_t cover = first + 2;
    for (; cover < pool.size() && positions[cover - 1] <= positions[cover]; ++cover) {
      if (done < pool[cover]->origin.entry)
        return add_covered(pool, positions, first, cover, follows_window);
    }
    windows_.push_back(std::move(window));
  }

  // The read after `first` is early, but `cover`, later in the same pass, follows a sync.
  void add_covered(const Reads& pool, const std::vector<Position>& positions, std::size_t first,
                   std::size_t cover, bool follows_window) {
    const auto starts_window = [&](std::size_t i) {
      return i + 1 < pool.size() && positions[i] <= positions[i + 1] &&
             reads_.has_work(pool[i], pool[i + 1]);
    };
    const ClockRead* const start = pool[first];
    const ClockRead* const early = pool[first + 1];
    const bool ticks = positions[first + 1] == positions[first + 2];
    if (starts_window(first + 1) && !ticks) {
      // A lap, or the start of the next timing; unless all that follows is fetching the result.
      const std::vector<OpId> next = work_between(process_, early->origin, pool[cover]->origin);
      const bool only_fetches = !follows_window && std::ranges::all_of(next, [&](OpId op) {
        return process_.task_of(op).is_download();
      });
      if (only_fetches && starts_warm(reads_.window(start, early)))
        return add_excused(start, early, Excuse::covered_later);
      return add_excused(start, early, Excuse::no_timing, Reason::lap);
    }
    // Where the covering read may just as well belong to the next timing, the early one may be
    // used.
    if (!ticks && (starts_window(cover) || reads_.has_work(early, pool[cover]))) {
      return add_excused(start, early, Excuse::covered_later);
    }
    if (!ticks) add_excused(start, early, Excuse::no_timing, Reason::launch_time);
    add_excused(start, pool[cover], Excuse::none);
  }

  void add_excused(const ClockRead* start, const ClockRead* stop, Excuse excuse,
                   Reason reason = Reason::paired_reads) {
    windows_.push_back(reads_.window(start, stop));
    windows_.back().excuse = excuse;
    windows_.back().reason = reason;
    used_[reads_.index_of(stop)] = true;
  }

  // When the host knew the timing thread's work to be complete. Other threads' is judged later,
  // once it is known whose it is.
  [[nodiscard]] Sequence completion_of(const Window& window, bool only_untimed) const {
    Sequence done = 0;
    for (const OpId op : window.work) {
      if (process_.ops[op].origin.thread != window.start.thread || !process_.uses_device(op) ||
          (only_untimed && timed_otherwise_[op])) {
        continue;
      }
      done = std::max(done, process_.order.completed_at(op));
    }
    return done;
  }

  // The same function times this stretch with events, so its clock only tells when to stop.
  [[nodiscard]] bool is_budget(const Window& window) const {
    const auto inner =
        std::ranges::lower_bound(other_starts_, window.start.entry, {},
                                 [](const Window* other) { return other->start.entry; });
    return inner != other_starts_.end() && window.contains((*inner)->start.entry) &&
           TimingFunction(symbols_, (*inner)->start.stack, (*inner)->stop.stack) ==
               TimingFunction(symbols_, window.start.stack, window.stop.stack);
  }

  // The user's function that reads the clock for the harness, if it does not do so itself. A log
  // helper's read is no partner for a timer's.
  [[nodiscard]] trace::TextId helper_of(const Origin& read, const Origin& other) const {
    const Frames frames = CodeRoles(symbols_).from_user(read.stack);
    const bool direct =
        frames.size() <= TimingFunction(symbols_, read.stack, other.stack).frames().size();
    return direct ? trace::TextId::none : frames.front().function;
  }

  // A package that the program uses notes the time here and there, as a trainer does for its
  // checkpoints. Its timers are read by one function, or again and again.
  void excuse_packages_timestamps() {
    constexpr std::size_t kLeastRepeats = 3;
    const CodeRoles roles(symbols_);
    std::map<std::pair<trace::StackId, trace::StackId>, std::vector<Window*>> by_marks;
    for (Window& window : windows_) {
      if (window.kind == WindowKind::clock && roles.is_in_package(window.stop.stack))
        by_marks[{window.start.stack, window.stop.stack}].push_back(&window);
    }
    for (const auto& [marks, windows] : by_marks) {
      if (windows.size() >= kLeastRepeats || !roles.is_in_package(marks.first) ||
          same_function(symbols_.frames(marks.first).front(),
                        symbols_.frames(marks.second).front())) {
        continue;
      }
      for (Window* const window : windows) {
        window->excuse = Excuse::no_timing;
        window->reason = Reason::packages_read;
      }
    }
  }

  // Timestamps inside a timed function look like a benchmark of their own. They are told from one
  // by a sound window round them that times warm code, and so is no mere total of the program's
  // run.
  void excuse_reads_inside_timed_code() {
    keep_sorted(windows_, [](const Window& window) { return window.start.entry; });
    Sequence covered_until = 0;
    for (Window& window : windows_) {
      if (completion_of(window, false) < window.stop.entry) {
        if (starts_warm(window)) covered_until = std::max(covered_until, window.stop.entry);
      } else if (window.excuse == Excuse::none && window.stop.entry < covered_until) {
        window.excuse = Excuse::covered_by_caller;
      }
    }
  }

  [[nodiscard]] bool starts_warm(const Window& window) const {
    const auto first =
        std::ranges::find_if(window.work, [&](OpId op) { return process_.runs_kernel(op); });
    return first != window.work.end() && process_.ran_before(*first);
  }

  const TimerReads& reads_;
  const Process& process_;
  const Symbols& symbols_;
  Table<OpId, bool> timed_otherwise_;
  std::vector<const Window*> other_starts_;
  std::vector<Window> windows_;
  std::map<const ClockRead*, const ClockRead*> empty_;  // from start to stop
  std::vector<bool> used_;                              // reads that mark a stretch with work in it
};

}  // namespace

std::vector<Window> find_clock_windows(const TimerReads& reads, const Symbols& symbols,
                                       std::span<const Window> others) {
  if (reads.timers().empty()) return {};
  Pairing pairing(reads, symbols, others);
  for (const Reads& timer : reads.timers()) pairing.descend(timer, 0);
  return std::move(pairing).finish();
}

}  // namespace gaia::analysis
