// Recognises a stack without unwinding it. A function's frame size follows from its return address,
// so a stack that starts at the same stack pointer, and has the same return address in each of the
// slots where they lay before, is the same stack.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "shim/os/stack_walk.h"

namespace gaia::shim {

// The slots above `floor` of the calling thread's stack, which an unwind gave as `addresses`. None
// where the two unwinders disagree.
std::vector<ReturnSlot> slots_of(const void* floor, std::span<void* const> addresses);

// `Value{}` stands for a stack that is not known.
template <class Value>
class StackMemo {
 public:
  // `key` stands for the stack pointer and whatever else makes up the stack.
  [[nodiscard]] Value find(std::uint64_t key) const {
    for (const Known& known : buckets_[key % buckets_.size()]) {
      if (known.key == key && is_unchanged(known.slots)) return known.value;
    }
    return {};
  }

  // A full bucket stays as it is: its other stacks are unwound each time.
  [[nodiscard]] bool has_room_for(std::uint64_t key) const {
    return buckets_[key % buckets_.size()].size() < kLargestBucket;
  }

  // `slots` are those of the calling thread's current stack.
  void remember(std::uint64_t key, Value value, std::span<const ReturnSlot> slots) {
    if (has_room_for(key) && !slots.empty() && is_unchanged(slots))
      buckets_[key % buckets_.size()].push_back({key, value, {slots.begin(), slots.end()}});
  }

  void clear() {
    for (std::vector<Known>& bucket : buckets_) bucket.clear();
  }

 private:
  static constexpr std::size_t kLargestBucket = 16;

  struct Known {
    std::uint64_t key;
    Value value;
    std::vector<ReturnSlot> slots;
  };

  // Innermost first, so it reads no slot whose frame is not known to exist.
  static bool is_unchanged(std::span<const ReturnSlot> slots) {
    for (const ReturnSlot& slot : slots) {
      if (*slot.place != slot.return_address) return false;
    }
    return true;
  }

  std::array<std::vector<Known>, 512> buckets_;
};

}  // namespace gaia::shim
