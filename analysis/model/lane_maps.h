// Maps from a lane to its latest operation, which share the parts in which they agree. A changed
// copy costs a few nodes of a tree, however many lanes it holds.
//
// An operation's expiry is the first one submitted after the host knew it complete. From then on it
// need not be listed, and parts that hold nothing else are passed over.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <limits>
#include <span>

#include "analysis/model/big_vector.h"
#include "analysis/model/ids.h"

namespace gaia::analysis {

class LaneMaps {
 public:
  using Id = std::uint32_t;
  static constexpr Id kEmpty = 0;

  struct Entry {
    LaneId lane;
    OpId op;
    OpId expiry;
  };

  explicit LaneMaps(std::size_t lanes = 0);

  // kNoOp where the map lacks the lane.
  [[nodiscard]] OpId find(Id map, LaneId lane) const;
  [[nodiscard]] bool has_expired(Id map, OpId now) const { return nodes_[map].expiry <= now; }
  // Tests at least the operations that have not expired, by lane.
  bool any_of(Id map, OpId now, const std::function<bool(OpId)>& test) const {
    return any_of(map, top_shift_, now, test);
  }

  // These keep the later operation of each lane.
  Id with(Id map, std::span<const Entry> entries);
  Id merged(Id left, Id right, OpId now) { return merged(left, right, top_shift_, now); }

 private:
  static constexpr int kBits = 3;

  struct Node {
    std::array<std::uint32_t, 1U << kBits> slots{};  // children; in a leaf, operations plus one
    OpId expiry{};                                   // the latest beneath it
    bool operator==(const Node&) const = default;
  };

  static std::size_t slot_of(LaneId lane, int shift) {
    return number_of(lane) >> shift & ((1U << kBits) - 1);
  }
  bool any_of(Id map, int shift, OpId now, const std::function<bool(OpId)>& test) const;
  Id merged(Id left, Id right, int shift, OpId now);
  Id add(const Node& node);

  BigVector<Node> nodes_;
  int top_shift_ = 0;  // leaves have shift 0
};

}  // namespace gaia::analysis
