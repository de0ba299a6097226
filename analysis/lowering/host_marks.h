// What the host did that orders no device work: clock reads, ranges and new threads.
#pragma once

#include <map>
#include <optional>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "analysis/lowering/polling_loops.h"
#include "analysis/model/model.h"

namespace gaia::analysis {

class HostMarks {
 public:
  HostMarks(Process& process, PollingLoops& polling) : process_(process), polling_(polling) {}

  void add(const trace::Thread& thread) { identities_[thread.id] = thread; }

  // Gives the call's origin, with its thread's CPU time so far.
  Origin see_call(const trace::CallHeader& header) {
    // Ids are renumbered in order of first call, so that a damaged one cannot size a table.
    const auto [slot, is_new] = threads_.try_emplace(header.thread, process_.threads.next_id());
    const ThreadId thread = slot->second;
    if (is_new) {
      const trace::Thread& identity = identities_[header.thread];
      const auto spawn = spawns_.find(identity.handle);
      process_.threads.push_back(
          {spawn != spawns_.end() ? std::optional(spawn->second) : std::nullopt,
           identity.os_id == process_.identity.pid});
      cpu_ns_.push_back(0);
      last_entry_.push_back(kNever);
    }
    if (std::exchange(last_entry_[thread], header.entry) != header.entry) {
      cpu_ns_[thread] += header.cpu_ns;
    }
    return {.entry = header.entry,
            .time_ns = header.time_ns,
            .thread_cpu_ns = cpu_ns_[thread],
            .span = static_cast<std::uint32_t>(std::min(header.span, Origin::kLongestSpan)),
            .thread = thread,
            .stack = header.stack,
            .api = header.api};
  }

  void on(const trace::ClockRead& read, const Origin& call) {
    const auto reading_ns = static_cast<std::int64_t>(static_cast<std::uint64_t>(call.time_ns) +
                                                      static_cast<std::uint64_t>(read.offset_ns));
    process_.clock_reads.push_back({call, read.offset_ns != 0 ? reading_ns : 0, read.clock});
    polling_.see_read(call, read.after_poll);
  }
  void on(const trace::ThreadSpawn& spawn, const Origin& call) { spawns_[spawn.thread] = call; }
  void on(const trace::RangeBegin& begin, const Origin& call) {
    open_ranges_[key_of(begin, call)].push_back({begin.name, call});
  }
  void on(const trace::RangeEnd& end, const Origin& call) {
    const auto open = open_ranges_.find(key_of(end, call));
    if (open == open_ranges_.end()) return;
    process_.ranges.push_back({open->second.back().name, open->second.back().begin, call});
    open->second.pop_back();
    if (open->second.empty()) open_ranges_.erase(open);
  }
  void on(const trace::ProfilerSwitch& change, const Origin& call) {
    if (change.collecting) {
      profiling_since_.try_emplace(change.subscriber, call);
      return;
    }
    std::erase_if(profiling_since_, [&](const auto& open) {
      const bool ends = change.subscriber == 0 || change.subscriber == open.first;
      if (ends) process_.profiles.push_back({{}, open.second, call});
      return ends;
    });
  }

 private:
  using RangeKey = std::tuple<std::uint64_t, trace::TextId, ThreadId>;

  static RangeKey key_of(const auto& range, const Origin& call) {
    return range.id != 0 ? RangeKey{range.id, {}, {}} : RangeKey{0, range.domain, call.thread};
  }

  Process& process_;
  PollingLoops& polling_;
  std::map<std::uint32_t, ThreadId> threads_;
  std::unordered_map<std::uint32_t, trace::Thread> identities_;
  std::unordered_map<trace::Handle, Origin> spawns_;
  Table<ThreadId, std::uint64_t> cpu_ns_;
  Table<ThreadId, Sequence> last_entry_;
  std::map<RangeKey, std::vector<Range>> open_ranges_;
  std::map<trace::Handle, Origin> profiling_since_;  // by subscriber
};

}  // namespace gaia::analysis
