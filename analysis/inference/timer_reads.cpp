#include "analysis/inference/timer_reads.h"

#include <cmath>
#include <map>

#include "analysis/model/sorting.h"

namespace gaia::analysis {
namespace {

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
    const auto frames = roles.from_user(read.origin.stack);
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

}  // namespace

TimerReads::TimerReads(const Process& process, const Symbols& symbols) : process_(process) {
  if (process.clock_reads.empty()) return;
  const CodeRoles roles(symbols);
  std::map<trace::StackId, bool> is_timer;
  rule_out_timed_waits(process, roles, is_timer);
  const Table<ThreadId, bool> may_time = timing_threads(process);
  std::map<std::pair<ThreadId, trace::Clock>, Reads> timers;
  for (const ClockRead& read : process.clock_reads) {
    const auto [slot, is_new] = is_timer.try_emplace(read.origin.stack);
    if (is_new) slot->second = roles.may_be_timer(read.origin.stack);
    const bool counts = slot->second && may_time[read.origin.thread];
    (counts ? timers[{read.origin.thread, read.clock}] : others_).push_back(&read);
  }
  for (auto& timer : timers) timers_.push_back(std::move(timer.second));

  work_before_.reserve(process.ops.size() + 1);
  work_before_.push_back(0);
  for (OpId op{}; op < process.ops.next_id(); ++op)
    work_before_.push_back(work_before_.back() + (process.does_work(op) ? 1 : 0));
  find_outstanding();
}

void TimerReads::find_outstanding() {
  outstanding_.reserve(process_.clock_reads.size());
  std::vector<OpId> submitted;  // less those that are known complete, from the last backwards
  OpId next{};
  for (const ClockRead& read : process_.clock_reads) {
    for (; next < process_.first_op_from(read.origin.entry); ++next) {
      if (process_.uses_device(next) && process_.order.completed_at(next) >= read.origin.entry)
        submitted.push_back(next);
    }
    while (!submitted.empty() && process_.order.completed_at(submitted.back()) < read.origin.entry)
      submitted.pop_back();
    outstanding_.push_back(submitted.empty() ? kNoOp : submitted.back());
  }
}

Window TimerReads::window(const ClockRead* start, const ClockRead* stop) const {
  return {.kind = stop->clock == trace::Clock::cupti ? WindowKind::cupti : WindowKind::clock,
          .start = start->origin,
          .stop = stop->origin,
          .reported_us = microseconds_read(*start, *stop),
          .work = work_between(process_, start->origin, stop->origin),
          .reason = Reason::paired_reads,
          .counts_cpu_time = stop->clock == trace::Clock::cpu};
}

std::optional<double> microseconds_read(const ClockRead& start, const ClockRead& stop) {
  // Several clocks of the system share a kind, and the real-time clock may be set.
  constexpr double kFarthestApartUs = 100'000;
  const bool has_readings = start.reading_ns != 0 && stop.reading_ns != 0;
  // In integers, since a double holds the real time only to a quarter of a microsecond.
  const auto read_ns = static_cast<std::int64_t>(static_cast<std::uint64_t>(stop.reading_ns) -
                                                 static_cast<std::uint64_t>(start.reading_ns));
  const double read_us = static_cast<double>(read_ns) / 1000;
  if (stop.clock == trace::Clock::cpu || stop.clock == trace::Clock::cupti)
    return has_readings && read_us >= 0 ? std::optional(read_us) : std::nullopt;
  const double passed_us = microseconds_between(start.origin, stop.origin);
  return has_readings && std::abs(read_us - passed_us) < kFarthestApartUs ? read_us : passed_us;
}

void explain_unpaired_reads(const TimerReads& reads, std::span<const Window> windows,
                            Decisions& decisions) {
  const Process& process = reads.process();
  std::vector<Sequence> stops;
  for (const Window& window : windows) {
    if (window.kind != WindowKind::event && !window.work.empty())
      stops.push_back(window.stop.entry);
  }
  keep_sorted(stops);
  const NearSearch search;
  for (const Reads& timer : reads.timers()) {
    for (std::size_t i = 1; i < timer.size(); ++i) {
      const Origin& read = timer[i]->origin;
      const std::size_t found = search.lower_bound(stops, read.entry, std::identity());
      if (found < stops.size() && stops[found] == read.entry) continue;
      Reason reason = Reason::no_work_between;
      if (reads.has_work(timer[i - 1], timer[i])) {
        const bool is_early =
            timer[i]->clock != trace::Clock::cupti && reads.ends_early(timer[i - 1], timer[i]);
        reason = is_early ? Reason::unpaired_read : Reason::not_paired;
      }
      decisions.add({reason, &process, read, timer[i - 1]->origin});
    }
  }
  for (const ClockRead* const read : reads.others()) {
    const bool is_early = reads.outstanding_at(read) != kNoOp &&
                          process.threads[read->origin.thread].last_op != kNoOp;
    decisions.add({is_early ? Reason::librarys_read : Reason::no_timer, &process, read->origin});
  }
}

}  // namespace gaia::analysis
