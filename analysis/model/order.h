// The happens-before order of one process's device operations.
//
// Every CUDA call is lowered onto three primitives: add an operation to a lane (a chain, such as a
// stream), add an edge, and note that the host has waited for an operation. A is before B if edges
// lead from A to B, or if the host knew A to be complete before it submitted B.
//
// Host waits stay out of the vector clocks. Each operation instead has the sequence number from
// which the host knew it complete, so a clock needs only lanes with work outstanding.
//
// A clock is a short list of operations in front of a map of lanes, and shares both with the clocks
// that it came from. So a fork or a join costs as little among a thousand streams as among two.
#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <span>
#include <vector>

#include "analysis/model/big_vector.h"
#include "analysis/model/lane_maps.h"
#include "analysis/model/sorting.h"

namespace gaia::analysis {

using Sequence = std::uint64_t;

inline constexpr Sequence kNever = std::numeric_limits<Sequence>::max();

class Order {
 public:
  Order();

  LaneId add_lane();
  // In order of submission.
  OpId add(LaneId lane);
  // `from` may have been added after `to`: a stream can wait for a value that is written later.
  void add_edge(OpId from, OpId to);
  void complete(OpId op, Sequence known_from);

  [[nodiscard]] OpId last_in(LaneId lane) const { return lane_ends_[lane]; }
  [[nodiscard]] OpId previous_in_lane(OpId op) const { return nodes_[op].previous; }
  [[nodiscard]] LaneId lane_of(OpId op) const { return nodes_[op].lane; }
  // Before `solve`, this knows only of waits for the operation itself.
  [[nodiscard]] Sequence completed_at(OpId op) const { return waits_[nodes_[op].wait]; }

  // Once, after the last addition and before the queries below. `first_op_from` gives the first
  // operation submitted at or after a sequence number.
  void solve(const std::function<OpId(Sequence)>& first_op_from);

  [[nodiscard]] bool before(OpId earlier, OpId later) const;

  // Tests, for each other lane, its last operation that edges order before `op`. It leaves out
  // those that the host knew complete when it submitted `since`, and may leave out others that it
  // knew complete when it submitted `op`.
  bool any_in_frontier(OpId op, OpId since, const std::function<bool(OpId)>& test) const;
  // Those that are still outstanding at `op`, by lane.
  [[nodiscard]] std::vector<OpId> frontier(OpId op) const;

 private:
  using Clock = std::uint32_t;  // a map's id, or kLinked and a link's index
  static constexpr Clock kLinked = 1U << 31;
  static constexpr std::size_t kLongestList = 8;

  struct Node {
    OpId not_before;  // the last submitted among itself and all that is before it
    std::uint32_t wait;
    LaneId lane;
    OpId previous;
    Clock clock;
  };
  struct Link {
    OpId op;
    Clock rest;
  };
  struct Edge {
    OpId to;
    OpId from;
  };

  [[nodiscard]] OpId expiry_of(OpId op) const { return expiries_[nodes_[op].wait]; }
  [[nodiscard]] LaneMaps::Entry entry_of(OpId op) const { return {lane_of(op), op, expiry_of(op)}; }
  [[nodiscard]] std::span<const Edge> edges_into(OpId op) const;
  [[nodiscard]] std::vector<OpId> topological_order() const;
  void complete_what_precedes(OpId op);
  void compute_clock(OpId op);

  // The latest operation of that lane in the clock, or kNoOp.
  [[nodiscard]] OpId latest(Clock clock, LaneId lane) const;
  [[nodiscard]] bool is_past_of_its_head(Clock clock) const;
  [[nodiscard]] bool knows_less(OpId op, OpId other) const;
  void gather_news(OpId op, OpId from);
  Clock with_news(Clock clock, OpId now);
  Clock linked(OpId op, Clock rest);
  LaneMaps::Id flattened(Clock clock);

  Table<OpId, Node, BigVector<Node>> nodes_;
  Table<LaneId, OpId> lane_ends_;
  BigVector<Edge> edges_;
  NearSearch edge_search_;
  Table<OpId, bool> has_edges_;
  BigVector<Sequence> waits_;   // from when the host knew; the first is never
  std::vector<OpId> expiries_;  // by wait
  BigVector<Link> links_;
  LaneMaps maps_;
  // What one operation learns by its edges.
  std::vector<LaneMaps::Entry> new_ops_;
  std::vector<LaneMaps::Id> new_maps_;
};

}  // namespace gaia::analysis
