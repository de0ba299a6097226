#include "analysis/inference/clock_windows.h"

#include <map>

#include "analysis/model/sorting.h"

namespace gaia::analysis {
namespace {

using Frames = std::span<const trace::Frame>;
using Reads = std::vector<const ClockRead*>;  // of one thread and clock, in order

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

// Threads that could be timing the GPU: the main one, those that use it, and those that start
// these.
Table<ThreadId, bool> timing_threads(const Process& process) {
  Table<ThreadId, bool> may_time(process.threads.size());
  for (auto id = may_time.next_id(); id-- > ThreadId{};) {
    const Thread& thread = process.threads[id];
    if (thread.is_main || thread.last_op != kNoOp) may_time[id] = true;
    if (may_time[id] && thread.spawned) may_time[thread.spawned->thread] = true;
  }
  return may_time;
}

// Inlined and without debug information, a timed wait has no name to be known by. It reads the
// clock on either side of itself.
void rule_out_timed_waits(const Process& process, const CodeRoles& roles,
                          std::map<trace::StackId, bool>& is_timer) {
  const auto rule_out = [&](const ClockRead& read) {
    const Frames frames = roles.from_user(read.origin.stack);
    if (read.clock == trace::Clock::timed_wait || frames.empty() || frames.front().line == 0)
      is_timer[read.origin.stack] = false;
  };
  std::map<ThreadId, const ClockRead*> previous;
  for (const ClockRead& read : process.clock_reads) {
    const ClockRead* const before = std::exchange(previous[read.origin.thread], &read);
    const bool waits = read.clock == trace::Clock::timed_wait;
    if (waits || (before != nullptr && before->clock == trace::Clock::timed_wait)) rule_out(read);
    if (waits && before != nullptr) rule_out(*before);
  }
}

class Pairing {
 public:
  Pairing(const Process& process, const Symbols& symbols, std::span<const Window> others)
      : process_(process),
        symbols_(symbols),
        timed_otherwise_(process.ops.size()),
        used_(process.clock_reads.size()) {
    const CodeRoles roles(symbols);
    for (const Window& window : others) {
      for (const OpId op : window.work) timed_otherwise_[op] = true;
      if (!roles.is_librarys_own(window.start.stack)) other_starts_.push_back(&window);
    }
    keep_sorted(other_starts_, [](const Window* window) { return window->start.entry; });
    windows_.reserve(process.clock_reads.size());  // unused room takes no memory
    work_before_.reserve(process.ops.size() + 1);
    work_before_.push_back(0);
    for (OpId op{}; op < process.ops.next_id(); ++op) {
      work_before_.push_back(work_before_.back() + (process.does_work(op) ? 1 : 0));
    }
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
    excuse_reads_inside_timed_code();
    for (const auto& [start, stop] : empty_) {
      // Between two timings lies no window, however empty.
      if (!used_[index_of(start)] && !used_[index_of(stop)])
        windows_.push_back(make_window(start, stop));
    }
    return std::move(windows_);
  }

 private:
  [[nodiscard]] std::size_t index_of(const ClockRead* read) const {
    return static_cast<std::size_t>(read - process_.clock_reads.begin());
  }

  [[nodiscard]] bool has_work(const ClockRead* from, const ClockRead* to) const {
    return work_before_[process_.first_op_from(to->origin.entry)] >
           work_before_[process_.first_op_from(from->origin.entry)];
  }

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
    for (std::size_t i = 0; i < pool.size(); ++i) {
      // With several lines, two addresses on one of them are more often an unrolled loop.
      positions.emplace_back(line_ranks.at(lines[i]),
                             line_ranks.size() > 1 ? 0 : address_ranks.at(addresses[i]));
    }
    return positions;
  }

  // Gives whether these reads have work between them, and so are this function's own.
  bool pair_up(const Reads& pool, bool outermost) {
    const std::vector<Position> positions = positions_of(pool);
    bool owns = false;
    for (std::size_t i = 0; i + 1 < pool.size(); ++i) {
      const bool forward = positions[i] < positions[i + 1];
      if (has_work(pool[i], pool[i + 1])) {
        owns = owns || forward || outermost;
      } else if (forward) {
        empty_.try_emplace(pool[i], pool[i + 1]);
      }
    }
    for (std::size_t i = 0; owns && i + 1 < pool.size(); ++i) {
      if (positions[i] <= positions[i + 1] && has_work(pool[i], pool[i + 1]))
        add_window(pool, positions, i);
    }
    return owns;
  }

  void add_window(const Reads& pool, const std::vector<Position>& positions, std::size_t first) {
    Window window = make_window(pool[first], pool[first + 1]);
    const bool follows_window = used_[index_of(pool[first])];
    used_[index_of(pool[first])] = used_[index_of(pool[first + 1])] = true;
    const Sequence done = completion_of(window, false);
    if (window.kind == WindowKind::cupti || done < window.stop.entry) {
      return windows_.push_back(std::move(window));
    }
    // From here on the clock is read with work outstanding.
    const bool is_tick = positions[first] == positions[first + 1];
    if (is_tick) return;
    if (completion_of(window, true) < window.stop.entry || is_budget(window) ||
        (follows_window &&
         helper_of(window.start, window.stop) != helper_of(window.stop, window.start))) {
      return add_excused(pool[first], pool[first + 1], Excuse::no_timing);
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
             has_work(pool[i], pool[i + 1]);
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
      return add_excused(start, early,
                         only_fetches && starts_warm(make_window(start, early))
                             ? Excuse::covered_later
                             : Excuse::no_timing);
    }
    // Where the covering read may just as well belong to the next timing, the early one may be
    // used.
    if (!ticks && (starts_window(cover) || has_work(early, pool[cover]))) {
      return add_excused(start, early, Excuse::covered_later);
    }
    if (!ticks) add_excused(start, early, Excuse::no_timing);
    add_excused(start, pool[cover], Excuse::none);
  }

  void add_excused(const ClockRead* start, const ClockRead* stop, Excuse excuse) {
    windows_.push_back(make_window(start, stop));
    windows_.back().excuse = excuse;
    used_[index_of(stop)] = true;
  }

  [[nodiscard]] Window make_window(const ClockRead* start, const ClockRead* stop) const {
    Window window{
        .kind = start->clock == trace::Clock::cupti ? WindowKind::cupti : WindowKind::clock,
        .start = start->origin,
        .stop = stop->origin,
        .work = work_between(process_, start->origin, stop->origin)};
    // What a CPU clock or a profiler gave the program is not in the trace.
    if (start->clock == trace::Clock::monotonic || start->clock == trace::Clock::real_time) {
      window.reported_us = microseconds_between(window.start, window.stop);
    }
    return window;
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

  const Process& process_;
  const Symbols& symbols_;
  Table<OpId, bool> timed_otherwise_;
  std::vector<const Window*> other_starts_;
  Table<OpId, std::uint32_t> work_before_;  // for each operation, how much work precedes it
  std::vector<Window> windows_;
  std::map<const ClockRead*, const ClockRead*> empty_;  // from start to stop
  std::vector<bool> used_;                              // reads that mark a stretch with work in it
};

}  // namespace

std::vector<Window> find_clock_windows(const Process& process, const Symbols& symbols,
                                       std::span<const Window> others) {
  const CodeRoles roles(symbols);
  std::map<trace::StackId, bool> is_timer;
  rule_out_timed_waits(process, roles, is_timer);
  const Table<ThreadId, bool> may_time = timing_threads(process);
  std::map<std::pair<ThreadId, trace::Clock>, Reads> timers;
  for (const ClockRead& read : process.clock_reads) {
    const auto [slot, is_new] = is_timer.try_emplace(read.origin.stack);
    if (is_new) slot->second = roles.may_be_timer(read.origin.stack);
    if (slot->second && may_time[read.origin.thread])
      timers[{read.origin.thread, read.clock}].push_back(&read);
  }
  if (timers.empty()) return {};
  Pairing pairing(process, symbols, others);
  for (const auto& timer : timers) pairing.descend(timer.second, 0);
  return std::move(pairing).finish();
}

}  // namespace gaia::analysis
