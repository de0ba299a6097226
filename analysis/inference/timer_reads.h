// The clock reads that may be the program's timers, and what lies between any two of them.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "analysis/inference/windows.h"

namespace gaia::analysis {

using Reads = std::vector<const ClockRead*>;  // of one thread and clock, in order

class TimerReads {
 public:
  TimerReads(const Process& process, const Symbols& symbols);

  [[nodiscard]] const Process& process() const { return process_; }
  [[nodiscard]] std::span<const Reads> timers() const { return timers_; }
  // Those of locks, logs and frameworks, and of threads that have nothing to do with the GPU.
  [[nodiscard]] const Reads& others() const { return others_; }

  [[nodiscard]] std::size_t index_of(const ClockRead* read) const {
    return static_cast<std::size_t>(read - process_.clock_reads.begin());
  }
  // How many pieces of work were submitted before this operation.
  [[nodiscard]] std::uint32_t work_before(OpId op) const { return work_before_[op]; }
  [[nodiscard]] std::uint32_t work_before(const ClockRead* read) const {
    return work_before_[process_.first_op_from(read->origin.entry)];
  }
  [[nodiscard]] bool has_work(const ClockRead* from, const ClockRead* to) const {
    return work_before(to) > work_before(from);
  }
  // The last work, of any thread, that the host did not know to be complete there; or kNoOp.
  [[nodiscard]] OpId outstanding_at(const ClockRead* read) const {
    return outstanding_[index_of(read)];
  }
  [[nodiscard]] bool ends_early(const ClockRead* from, const ClockRead* to) const {
    const OpId op = outstanding_at(to);
    return op != kNoOp && process_.ops[op].origin.entry > from->origin.entry;
  }

  [[nodiscard]] Window window(const ClockRead* start, const ClockRead* stop) const;

 private:
  void find_outstanding();

  const Process& process_;
  std::vector<Reads> timers_;
  Reads others_;
  Table<OpId, std::uint32_t> work_before_;
  std::vector<OpId> outstanding_;
};

// What the program gets by subtracting the two. Nothing where the trace cannot tell.
std::optional<double> microseconds_read(const ClockRead& start, const ClockRead& stop);

// Says of each two consecutive reads that end no window why they do not.
void explain_unpaired_reads(const TimerReads& reads, std::span<const Window> windows,
                            Decisions& decisions);

}  // namespace gaia::analysis
