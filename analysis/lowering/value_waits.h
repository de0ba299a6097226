// Waits on a value in memory. Each gets an edge from the first write that satisfies it: of the
// value that the address holds at the time, or else of those still to come. A wait that no write
// in the trace satisfies stays blind, since the host or a kernel wrote the value. So does one whose
// write had released the same stream before: something unseen may have reset the value since.
#pragma once

#include <map>
#include <set>
#include <vector>

#include "analysis/model/model.h"

namespace gaia::analysis {

class ValueWaits {
 public:
  explicit ValueWaits(Process& process) : process_(process) {}

  void write(OpId op, const trace::ValueWrite& action);
  // A copy or a memset replaces the values in this range.
  void overwrite(trace::Address begin, std::uint64_t bytes);
  // `op` is a blind wait, until its write is found.
  void wait(OpId op, const trace::ValueWait& action);

 private:
  struct Cell {
    std::vector<std::pair<OpId, std::uint64_t>> writes;
    std::vector<std::pair<OpId, trace::ValueWait>> waiting;
  };

  void connect(OpId write, OpId wait);

  Process& process_;
  std::map<trace::Address, Cell> cells_;
  std::set<std::pair<OpId, LaneId>> released_;  // by a write
};

}  // namespace gaia::analysis
