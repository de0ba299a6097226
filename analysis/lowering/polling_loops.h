// A loop that reads the clock between its queries makes its last read just before the query that
// succeeds. The work was done within one turn of that read, so the query counts from there.
#pragma once

#include <optional>
#include <set>

#include "analysis/model/model.h"

namespace gaia::analysis {

class PollingLoops {
 public:
  void see_read(const Origin& read, bool after_poll) {
    if (after_poll) sites_.insert(read.stack);
    if (sites_.empty()) return;
    if (read.thread >= turns_.next_id()) turns_.resize(number_of(read.thread) + 1);
    Turn& turn = turns_[read.thread];
    if (after_poll || turn.polls == 0) turn.read = read;
    turn.polls += after_poll ? 1 : 0;
  }

  // Takes each call that is no clock read. Gives the origin from which a wait of it counts.
  Origin see_call(const Origin& call, bool is_first_query) {
    if (call.thread >= turns_.next_id()) return call;
    const Turn turn = std::exchange(turns_[call.thread], {});
    if (!is_first_query || !turn.read || !sites_.contains(turn.read->stack)) return call;
    // One poll and a long sleep are no loop.
    if (turn.polls < 2 && microseconds_between(*turn.read, call) > kLongestTurnUs) return call;
    Origin dated = call;
    dated.entry = turn.read->entry - 1;
    dated.span = 0;
    return dated;
  }

 private:
  static constexpr double kLongestTurnUs = 1000;

  struct Turn {
    std::optional<Origin> read;  // the first since the last failed query
    std::size_t polls = 0;
  };

  std::set<trace::StackId> sites_;  // of the reads that have followed a failed query
  Table<ThreadId, Turn> turns_;
};

}  // namespace gaia::analysis
