#include "analysis/order.h"

#include <algorithm>
#include <numeric>

namespace gaia::analysis {

LaneId Order::add_lane() {
  lane_ends_.push_back(kNoOp);
  return static_cast<LaneId>(lane_ends_.size() - 1);
}

OpId Order::add(LaneId lane, Sequence submitted) {
  const auto op = static_cast<OpId>(nodes_.size());
  nodes_.push_back({submitted, kNever, lane, std::exchange(lane_ends_[lane], op), 0});
  return op;
}

void Order::add_edge(OpId from, OpId to) {
  if (from != kNoOp && lane_of(from) != lane_of(to)) edges_.emplace_back(to, from);
}

void Order::complete(OpId op, Sequence known_from) {
  if (op != kNoOp) nodes_[op].completed = std::min(nodes_[op].completed, known_from);
}

void Order::solve() {
  std::ranges::sort(edges_);
  first_edge_.assign(nodes_.size() + 1, 0);
  for (const auto& [to, from] : edges_) ++first_edge_[to + 1];
  std::partial_sum(first_edge_.begin(), first_edge_.end(), first_edge_.begin());

  const std::vector<OpId> sorted = topological_order();
  std::for_each(sorted.rbegin(), sorted.rend(), [this](OpId op) {
    complete(previous_in_lane(op), completed_at(op));
    for (const Edge& edge : edges_into(op)) complete(edge.second, completed_at(op));
  });
  std::vector<OpId> scratch;
  for (const OpId op : sorted) compute_clock(op, scratch);
  edges_ = {};
  first_edge_ = {};
}

bool Order::before(OpId earlier, OpId later) const {
  const LaneId lane = lane_of(earlier);
  if (lane == lane_of(later)) return earlier < later;
  if (completed_at(earlier) < nodes_[later].not_before) return true;
  const std::span<const OpId> clock = frontier(later);
  const auto entry =
      std::ranges::lower_bound(clock, lane, {}, [&](OpId op) { return lane_of(op); });
  return entry != clock.end() && lane_of(*entry) == lane && earlier <= *entry;
}

std::span<const OpId> Order::frontier(OpId op) const {
  const std::uint32_t clock = nodes_[op].clock;
  return {clock_entries_.data() + clock_starts_[clock],
          clock_starts_[clock + 1] - clock_starts_[clock]};
}

std::span<const Order::Edge> Order::edges_into(OpId op) const {
  return {edges_.data() + first_edge_[op], first_edge_[op + 1] - first_edge_[op]};
}

// Depth first. An edge that closes a cycle (the program would deadlock) is passed over.
std::vector<OpId> Order::topological_order() const {
  std::vector<OpId> sorted;
  sorted.reserve(nodes_.size());
  std::vector<bool> seen(nodes_.size());
  std::vector<std::pair<OpId, std::size_t>> path;  // with the next predecessor to look at
  const auto visit = [&](OpId op) {
    if (op == kNoOp || seen[op]) return;
    seen[op] = true;
    path.emplace_back(op, 0);
  };
  for (OpId root = 0; root < nodes_.size(); ++root) {
    for (visit(root); !path.empty();) {
      const OpId op = path.back().first;
      const std::size_t next = path.back().second++;
      const std::span<const Edge> edges = edges_into(op);
      if (next <= edges.size()) {
        visit(next == 0 ? previous_in_lane(op) : edges[next - 1].second);
      } else {
        sorted.push_back(op);
        path.pop_back();
      }
    }
  }
  return sorted;
}

void Order::compute_clock(OpId op, std::vector<OpId>& scratch) {
  Node& node = nodes_[op];
  if (node.previous != kNoOp) {
    node.clock = nodes_[node.previous].clock;
    node.not_before = std::max(node.not_before, nodes_[node.previous].not_before);
  }
  if (edges_into(op).empty()) return;

  scratch.assign(frontier(op).begin(), frontier(op).end());
  for (const auto& [to, from] : edges_into(op)) {
    node.not_before = std::max(node.not_before, nodes_[from].not_before);
    scratch.push_back(from);
    scratch.insert(scratch.end(), frontier(from).begin(), frontier(from).end());
  }
  // By lane, and the latest of each lane first.
  std::ranges::sort(scratch, {}, [&](OpId other) { return std::pair(lane_of(other), ~other); });
  for (std::size_t i = 0; i < scratch.size(); ++i) {
    const LaneId lane = lane_of(scratch[i]);
    const bool latest = i == 0 || lane_of(scratch[i - 1]) != lane;
    if (latest && lane != node.lane && completed_at(scratch[i]) >= node.not_before) {
      clock_entries_.push_back(scratch[i]);
    }
  }
  node.clock = static_cast<std::uint32_t>(clock_starts_.size() - 1);
  clock_starts_.push_back(clock_entries_.size());
}

}  // namespace gaia::analysis
