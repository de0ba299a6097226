// The order's shared clocks against a plain closure, with more lanes than a clock's list or one
// level of its map can hold.
#include <bitset>
#include <map>
#include <random>

#include "analysis/model/order.h"
#include "tests/support/catch.h"

namespace gaia::test {
namespace {

using analysis::kNoOp;
using analysis::LaneId;
using analysis::OpId;

constexpr std::size_t kOps = 500;
using Ops = std::bitset<kOps>;

// Operation i is submitted at sequence number 2i.
class RandomOrder {
 public:
  RandomOrder(std::uint32_t seed, std::uint32_t lanes, bool host_waits) : random_(seed) {
    for (std::uint32_t i = 0; i < lanes; ++i) order.add_lane();
    while (past.size() < kOps) {
      const LaneId lane{below(lanes)};
      const LaneId first{below(lanes)};
      const LaneId last = std::min(LaneId{lanes}, first + 1 + below(20));
      switch (below(host_waits ? 6 : 5)) {
        case 0:  // a fork
          for (LaneId other = first; other < last; ++other) add(other, {order.last_in(lane)});
          break;
        case 1:  // a join, one wait at a time
          for (LaneId other = first; other < last; ++other) add(lane, {order.last_in(other)});
          break;
        case 2:  // a join at once
          add(lane, ends_of(first, last));
          break;
        case 3:  // a pipeline
          for (LaneId other = first + 1; other < last; ++other)
            add(other, {order.last_in(other - 1)});
          break;
        case 4:  // a wait for an old record
          add(lane, {past.empty() ? kNoOp : OpId{below(past.size())}});
          break;
        default:
          wait_for(order.last_in(lane));
      }
    }
    order.solve([](analysis::Sequence sequence) { return static_cast<OpId>((sequence + 1) / 2); });
  }

  analysis::Order order;
  analysis::Table<OpId, Ops> past;      // by edges and by the host
  analysis::Table<OpId, Ops> by_edges;  // alone
  analysis::Table<OpId, Ops> complete;  // as the host knew when it submitted each

 private:
  std::uint32_t below(std::size_t limit) { return static_cast<std::uint32_t>(random_() % limit); }

  std::vector<OpId> ends_of(LaneId first, LaneId last) const {
    std::vector<OpId> ends;
    for (LaneId lane = first; lane < last; ++lane) ends.push_back(order.last_in(lane));
    return ends;
  }

  void add(LaneId lane, std::vector<OpId> sources) {
    if (past.size() == kOps) return;
    sources.push_back(order.last_in(lane));
    const OpId op = order.add(lane);
    Ops reached;
    for (const OpId source : sources) {
      if (source == kNoOp) continue;
      order.add_edge(source, op);
      reached |= by_edges[source];
      reached.set(number_of(source));
    }
    by_edges.push_back(reached);
    past.push_back(reached | known_complete_);
    complete.push_back(known_complete_);
  }

  void wait_for(OpId op) {
    if (op == kNoOp) return;
    order.complete(op, 2 * past.size() - 1);
    known_complete_ |= past[op];
    known_complete_.set(number_of(op));
  }

  std::mt19937 random_;
  Ops known_complete_;
};

TEST_CASE("the order is the closure of its edges and waits among many lanes", "[order]") {
  const std::uint32_t lanes = GENERATE(3, 9, 64, 65, 600);
  const bool host_waits = GENERATE(false, true);
  std::size_t ordered = 0;
  for (std::uint32_t seed = 0; seed < 4; ++seed) {
    const RandomOrder made(seed, lanes, host_waits);
    for (OpId op{}; op < OpId{kOps}; ++op) {
      Ops found;
      std::map<LaneId, OpId> ends;
      for (OpId other{}; other < OpId{kOps}; ++other) {
        found[number_of(other)] = made.order.before(other, op);
        if (made.by_edges[op][number_of(other)] && !made.complete[op][number_of(other)])
          ends[made.order.lane_of(other)] = other;
      }
      ends.erase(made.order.lane_of(op));
      std::vector<OpId> frontier;
      frontier.reserve(ends.size());
      for (const auto& end : ends) frontier.push_back(end.second);
      CAPTURE(lanes, host_waits, seed, op);
      REQUIRE(found == made.past[op]);
      REQUIRE(made.order.frontier(op) == frontier);
      ordered += found.count();
    }
  }
  CHECK(ordered > 4 * kOps);
}

TEST_CASE("a search from the last answer finds what a plain one does", "[order]") {
  const std::vector<int> items{1, 1, 3, 4, 4, 4, 7, 9, 9, 12, 13, 13, 20};
  const analysis::NearSearch search;
  for (int earlier = 0; earlier < 22; ++earlier) {
    for (int wanted = 0; wanted < 22; ++wanted) {
      search.lower_bound(items, earlier, std::identity());
      CAPTURE(earlier, wanted);
      REQUIRE(search.lower_bound(items, wanted, std::identity()) ==
              static_cast<std::size_t>(std::ranges::lower_bound(items, wanted) - items.begin()));
    }
  }
  CHECK(search.lower_bound(std::vector<int>(), 1, std::identity()) == 0);
}

}  // namespace
}  // namespace gaia::test
