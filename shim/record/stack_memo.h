// Recognises a stack without unwinding it. A function's frame size follows from its return address,
// so a stack that starts at the same stack pointer, and has the same return address in each of the
// slots where they lay before, is the same stack.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "trace/actions.h"

namespace gaia::shim {

class StackMemo {
 public:
  // `key` stands for the stack pointer and whatever else makes up the stack.
  [[nodiscard]] trace::StackId find(std::uint64_t key) const {
    for (const Known& known : buckets_[key % buckets_.size()]) {
      if (known.key == key && is_unchanged(known.slots)) return known.id;
    }
    return trace::StackId::none;
  }

  // Remembers the calling thread's current stack above `floor`, which an unwind gave as
  // `addresses`.
  void remember(std::uint64_t key, trace::StackId id, const void* floor,
                std::span<void* const> addresses);

  void clear() { buckets_ = {}; }

 private:
  struct Slot {
    void* const* place;
    void* return_address;
  };
  struct Known {
    std::uint64_t key;
    trace::StackId id;
    std::vector<Slot> slots;
  };

  // Innermost first, so it reads no slot whose frame is not known to exist.
  static bool is_unchanged(std::span<const Slot> slots) {
    for (const Slot& slot : slots) {
      if (*slot.place != slot.return_address) return false;
    }
    return true;
  }

  std::array<std::vector<Known>, 512> buckets_;
};

}  // namespace gaia::shim
