#include "analysis/model/lane_maps.h"

#include <algorithm>

namespace gaia::analysis {

LaneMaps::LaneMaps(std::size_t lanes) {
  add({});
  while (lanes > std::size_t{1} << (top_shift_ + kBits)) top_shift_ += kBits;
}

OpId LaneMaps::find(Id map, LaneId lane) const {
  for (int shift = top_shift_; shift >= 0 && map != kEmpty; shift -= kBits) {
    map = nodes_[map].slots[slot_of(lane, shift)];
  }
  return OpId{map} - 1;
}

bool LaneMaps::any_of(Id map, int shift, OpId now, const std::function<bool(OpId)>& test) const {
  return !has_expired(map, now) && std::ranges::any_of(nodes_[map].slots, [&](std::uint32_t slot) {
    return slot != 0 &&
           (shift == 0 ? test(OpId{slot} - 1) : any_of(slot, shift - kBits, now, test));
  });
}

LaneMaps::Id LaneMaps::with(Id map, std::span<const Entry> entries) {
  // Nodes that this call has made are in no other map yet.
  const auto own = [this, first_new = nodes_.size()](Id id) {
    return id >= first_new ? id : add(nodes_[id]);
  };
  for (const Entry& entry : entries) {
    Id id = map = own(map);
    for (int shift = top_shift_; shift >= 0; shift -= kBits) {
      const std::size_t slot = slot_of(entry.lane, shift);
      const std::uint32_t held = nodes_[id].slots[slot];
      const std::uint32_t next = shift == 0 ? std::max(held, number_of(entry.op) + 1) : own(held);
      nodes_[id].slots[slot] = next;
      nodes_[id].expiry = std::max(nodes_[id].expiry, entry.expiry);
      id = next;
    }
  }
  return map;
}

LaneMaps::Id LaneMaps::merged(Id left, Id right, int shift, OpId now) {
  if (left == right || has_expired(right, now)) return left;
  if (has_expired(left, now)) return right;
  Node node{.expiry = std::max(nodes_[left].expiry, nodes_[right].expiry)};
  for (std::size_t i = 0; i < node.slots.size(); ++i) {
    const std::uint32_t one = nodes_[left].slots[i];
    const std::uint32_t other = nodes_[right].slots[i];
    node.slots[i] = shift == 0 ? std::max(one, other) : merged(one, other, shift - kBits, now);
  }
  if (node == nodes_[right]) return right;
  return node == nodes_[left] ? left : add(node);
}

LaneMaps::Id LaneMaps::add(const Node& node) {
  nodes_.push_back(node);
  return static_cast<Id>(nodes_.size() - 1);
}

}  // namespace gaia::analysis
