// What the analysis decided without a proof, so that the report can show it.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <tuple>

#include "analysis/model/model.h"

namespace gaia::analysis {

// analysis/wording/remarks.cpp has the words for each.
enum class Reason : std::uint8_t {
  // Why a window was formed.
  elapsed_query,
  profile,
  nvtx_range,
  paired_reads,
  printed_figure,
  // Why two reads of a clock make none.
  no_work_between,
  not_paired,
  no_timer,
  // Why a clock that is read with work outstanding is not judged.
  unpaired_read,
  librarys_read,
  packages_read,
  timed_otherwise,
  time_budget,
  other_helper,
  lap,
  launch_time,
  printed_beside_sound,
  timestamp,
  part_of_printed,
  polled_memory,
  // Why work is taken for another's.
  siblings_work,
  other_threads_work,
  reader_thread,
  prefetch,
  library_set_up,
  other_process,
  // Why something that looks like a mistake is let off.
  other_path,
  forwarded_use,
  replaced_start,
  query_left_out,
  cpu_time_beside_sound,
};

struct Decision {
  Reason reason{};
  const Process* process = nullptr;
  Origin call;
  std::optional<Origin> start;  // of the stretch that `call` ends
  OpId work = kNoOp;            // that `call` submits
  std::size_t count = 1;
};

// Keeps the first of each reason and place, and counts the rest.
class Decisions {
 public:
  void add(const Decision& decision) {
    const auto [slot, is_new] =
        indices_.try_emplace({decision.process, decision.reason, decision.call.stack,
                              decision.start ? decision.start->stack : trace::StackId::none},
                             list_.size());
    if (is_new) return list_.push_back(decision);
    list_[slot->second].count += decision.count;
  }
  void add_work(Reason reason, const Process& process, OpId op, std::size_t count = 1) {
    add({reason, &process, process.ops[op].origin, std::nullopt, op, count});
  }

  [[nodiscard]] const std::vector<Decision>& list() const { return list_; }

 private:
  std::vector<Decision> list_;
  std::map<std::tuple<const Process*, Reason, trace::StackId, trace::StackId>, std::size_t>
      indices_;
};

}  // namespace gaia::analysis
