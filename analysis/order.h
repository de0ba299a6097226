// The happens-before order of one process's device operations.
//
// Every CUDA call is lowered onto three primitives: add an operation to a lane (a chain, such as a
// stream), add an edge, and note that the host has waited for an operation. A is before B if edges
// lead from A to B, or if the host knew A to be complete before it submitted B.
//
// Host waits stay out of the vector clocks. Each operation instead has the sequence number from
// which the host knew it complete, so a clock lists only lanes with work outstanding.
#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <utility>
#include <vector>

namespace gaia::analysis {

using OpId = std::uint32_t;
using LaneId = std::uint32_t;
using Sequence = std::uint64_t;

inline constexpr OpId kNoOp = std::numeric_limits<OpId>::max();
inline constexpr Sequence kNever = std::numeric_limits<Sequence>::max();

class Order {
 public:
  LaneId add_lane();
  OpId add(LaneId lane, Sequence submitted);
  // `from` may have been added after `to`: a stream can wait for a value that is written later.
  void add_edge(OpId from, OpId to);
  void complete(OpId op, Sequence known_from);

  [[nodiscard]] OpId last_in(LaneId lane) const { return lane_ends_[lane]; }
  [[nodiscard]] OpId previous_in_lane(OpId op) const { return nodes_[op].previous; }
  [[nodiscard]] LaneId lane_of(OpId op) const { return nodes_[op].lane; }
  // Before `solve`, this knows only of waits for the operation itself.
  [[nodiscard]] Sequence completed_at(OpId op) const { return nodes_[op].completed; }

  // Once, after the last addition and before the queries below.
  void solve();

  [[nodiscard]] bool before(OpId earlier, OpId later) const;

  // For each other lane, its last operation that edges order before `op`. Those that the host knew
  // complete may be left out.
  [[nodiscard]] std::span<const OpId> frontier(OpId op) const;

 private:
  struct Node {
    Sequence not_before;  // the latest submission among itself and all that is before it
    Sequence completed;
    LaneId lane;
    OpId previous;
    std::uint32_t clock;
  };
  using Edge = std::pair<OpId, OpId>;  // to, from

  [[nodiscard]] std::span<const Edge> edges_into(OpId op) const;
  [[nodiscard]] std::vector<OpId> topological_order() const;
  void compute_clock(OpId op, std::vector<OpId>& scratch);

  std::vector<Node> nodes_;
  std::vector<OpId> lane_ends_;
  std::vector<Edge> edges_;
  std::vector<std::uint32_t> first_edge_;
  // Clock i is entries clock_starts_[i] to [i + 1], sorted by lane. Operations share clocks.
  std::vector<OpId> clock_entries_;
  std::vector<std::size_t> clock_starts_{0, 0};
};

}  // namespace gaia::analysis
