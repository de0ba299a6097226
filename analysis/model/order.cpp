#include "analysis/model/order.h"

#include <algorithm>
#include <array>
#include <utility>

namespace gaia::analysis {

Order::Order() { waits_.push_back(kNever); }

LaneId Order::add_lane() {
  lane_ends_.push_back(kNoOp);
  return lane_ends_.next_id() - 1;
}

OpId Order::add(LaneId lane) {
  const auto op = nodes_.next_id();
  nodes_.push_back({op, 0, lane, std::exchange(lane_ends_[lane], op), LaneMaps::kEmpty});
  return op;
}

void Order::add_edge(OpId from, OpId to) {
  if (from != kNoOp && lane_of(from) != lane_of(to)) edges_.push_back({to, from});
}

void Order::complete(OpId op, Sequence known_from) {
  if (op == kNoOp || completed_at(op) <= known_from) return;
  if (waits_.back() != known_from) waits_.push_back(known_from);
  nodes_[op].wait = static_cast<std::uint32_t>(waits_.size() - 1);
}

void Order::solve(const std::function<OpId(Sequence)>& first_op_from) {
  expiries_.reserve(waits_.size());
  for (const Sequence wait : waits_)
    expiries_.push_back(wait == kNever ? kNoOp : first_op_from(wait + 1));
  keep_sorted(edges_, &Edge::to);
  has_edges_.resize(nodes_.size());
  for (const Edge& edge : edges_) has_edges_[edge.to] = true;
  maps_ = LaneMaps(lane_ends_.size());

  const bool looks_ahead =
      std::ranges::any_of(edges_, [](const Edge& edge) { return edge.from > edge.to; });
  const std::vector<OpId> sorted = looks_ahead ? topological_order() : std::vector<OpId>();
  const auto count = nodes_.next_id();
  for (OpId i = count; i-- > OpId{};)
    complete_what_precedes(looks_ahead ? sorted[number_of(i)] : i);
  for (OpId i{}; i < count; ++i) compute_clock(looks_ahead ? sorted[number_of(i)] : i);
  edges_ = {};
  has_edges_ = Table<OpId, bool>();
}

bool Order::before(OpId earlier, OpId later) const {
  const LaneId lane = lane_of(earlier);
  if (lane == lane_of(later)) return earlier < later;
  if (expiry_of(earlier) <= nodes_[later].not_before) return true;
  const OpId known = latest(nodes_[later].clock, lane);
  return known != kNoOp && earlier <= known;
}

bool Order::any_in_frontier(OpId op, OpId since, const std::function<bool(OpId)>& test) const {
  const auto test_if_latest = [&](OpId other) {
    return expiry_of(other) > since && lane_of(other) != lane_of(op) &&
           latest(nodes_[op].clock, lane_of(other)) == other && test(other);
  };
  Clock clock = nodes_[op].clock;
  for (; clock >= kLinked; clock = links_[clock - kLinked].rest) {
    const Link& link = links_[clock - kLinked];
    if (latest(link.rest, lane_of(link.op)) != link.op && test_if_latest(link.op)) return true;
  }
  return maps_.any_of(clock, since, std::ref(test_if_latest));
}

std::vector<OpId> Order::frontier(OpId op) const {
  std::vector<OpId> ends;
  any_in_frontier(op, op, [&](OpId end) {
    ends.push_back(end);
    return false;
  });
  std::ranges::sort(ends, {}, [this](OpId end) { return lane_of(end); });
  return ends;
}

std::span<const Order::Edge> Order::edges_into(OpId op) const {
  if (!has_edges_[op]) return {};
  const Edge* const first = &edges_[edge_search_.lower_bound(edges_, op, &Edge::to)];
  return {first, std::find_if(first, edges_.end(), [op](const Edge& e) { return e.to != op; })};
}

// Depth first. An edge that closes a cycle (the program would deadlock) is passed over.
std::vector<OpId> Order::topological_order() const {
  std::vector<OpId> sorted;
  sorted.reserve(nodes_.size());
  Table<OpId, bool> seen(nodes_.size());
  std::vector<std::pair<OpId, std::size_t>> path;  // with the next predecessor to look at
  const auto visit = [&](OpId op) {
    if (op == kNoOp || seen[op]) return;
    seen[op] = true;
    path.emplace_back(op, 0);
  };
  for (OpId root{}; root < nodes_.next_id(); ++root) {
    for (visit(root); !path.empty();) {
      const OpId op = path.back().first;
      const std::size_t next = path.back().second++;
      const std::span<const Edge> edges = edges_into(op);
      if (next <= edges.size()) {
        visit(next == 0 ? previous_in_lane(op) : edges[next - 1].from);
      } else {
        sorted.push_back(op);
        path.pop_back();
      }
    }
  }
  return sorted;
}

void Order::complete_what_precedes(OpId op) {
  const auto share_wait = [&](OpId earlier) {
    if (earlier != kNoOp && completed_at(op) < completed_at(earlier))
      nodes_[earlier].wait = nodes_[op].wait;
  };
  share_wait(previous_in_lane(op));
  for (const Edge& edge : edges_into(op)) share_wait(edge.from);
}

void Order::compute_clock(OpId op) {
  Node& node = nodes_[op];
  const std::span<const Edge> edges = edges_into(op);
  if (node.previous != kNoOp) {
    node.clock = nodes_[node.previous].clock;
    node.not_before = std::max(node.not_before, nodes_[node.previous].not_before);
  }
  for (const Edge& edge : edges)
    node.not_before = std::max(node.not_before, nodes_[edge.from].not_before);
  for (const Edge& edge : edges) {
    if (before(edge.from, op)) continue;
    if (knows_less(op, edge.from)) {
      node.clock = linked(edge.from, nodes_[edge.from].clock);  // a fork
    } else {
      gather_news(op, edge.from);
    }
  }
  if (!new_ops_.empty()) node.clock = with_news(node.clock, node.not_before);
}

OpId Order::latest(Clock clock, LaneId lane) const {
  // Plus one, so that kNoOp is the least.
  OpId found{};
  for (; clock >= kLinked; clock = links_[clock - kLinked].rest) {
    const OpId op = links_[clock - kLinked].op;
    if (lane_of(op) == lane) found = std::max(found, op + 1);
  }
  return std::max(found, maps_.find(clock, lane) + 1) - 1;
}

// Whatever follows the first operation of such a clock follows all of it.
bool Order::is_past_of_its_head(Clock clock) const {
  return clock >= kLinked &&
         links_[clock - kLinked].rest == nodes_[links_[clock - kLinked].op].clock;
}

// Whether all that is in the clock of `op` so far is plainly before `other`.
bool Order::knows_less(OpId op, OpId other) const {
  const Node& node = nodes_[op];
  return node.clock == LaneMaps::kEmpty ||
         (node.previous != kNoOp && node.clock == nodes_[node.previous].clock &&
          before(node.previous, other)) ||
         (is_past_of_its_head(node.clock) && before(links_[node.clock - kLinked].op, other));
}

void Order::gather_news(OpId op, OpId from) {
  new_ops_.push_back(entry_of(from));
  Clock clock = nodes_[from].clock;
  for (; clock >= kLinked; clock = links_[clock - kLinked].rest) {
    const OpId head = links_[clock - kLinked].op;
    if (!before(head, op)) {
      new_ops_.push_back(entry_of(head));
    } else if (is_past_of_its_head(clock)) {
      return;  // a join: the other lane has learnt nothing more since its fork
    }
  }
  if (!maps_.has_expired(clock, nodes_[op].not_before) &&
      (new_maps_.empty() || new_maps_.back() != clock)) {
    new_maps_.push_back(clock);
  }
}

Order::Clock Order::with_news(Clock clock, OpId now) {
  if (new_maps_.empty() && new_ops_.size() < kLongestList) {
    for (const LaneMaps::Entry& entry : new_ops_) clock = linked(entry.op, clock);
  } else {
    clock = flattened(clock);
    for (const LaneMaps::Id map : new_maps_) clock = maps_.merged(clock, map, now);
    clock = maps_.with(clock, new_ops_);
  }
  new_ops_.clear();
  new_maps_.clear();
  return clock;
}

Order::Clock Order::linked(OpId op, Clock rest) {
  std::size_t length = 0;
  for (Clock clock = rest; clock >= kLinked; clock = links_[clock - kLinked].rest) ++length;
  // In place, so that all the clocks that begin with it are shortened at once.
  if (length == kLongestList) links_[rest - kLinked].rest = flattened(links_[rest - kLinked].rest);
  // Streams that fork from one record share a link.
  if (links_.empty() || links_.back().op != op || links_.back().rest != rest)
    links_.push_back({op, rest});
  return kLinked + static_cast<Clock>(links_.size() - 1);
}

LaneMaps::Id Order::flattened(Clock clock) {
  std::array<LaneMaps::Entry, kLongestList> entries{};
  std::size_t count = 0;
  for (; clock >= kLinked; clock = links_[clock - kLinked].rest) {
    entries.at(count++) = entry_of(links_[clock - kLinked].op);
  }
  return maps_.with(clock, std::span(entries).first(count));
}

}  // namespace gaia::analysis
