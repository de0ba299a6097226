// The calling thread's stack, by the compiler's own unwinder. That is slow, but it allocates
// nothing and needs little stack, so a signal handler may use it.
#pragma once

#include <span>

namespace gaia::shim {

struct ReturnSlot {
  void* const* place;
  void* return_address;
};

struct StackWalk {
  std::span<ReturnSlot> slots;  // innermost first
  bool ends_at_signal = false;  // they are a signal handler's
};

// Fills `room` with the slots above `floor`.
StackWalk walk_stack(const void* floor, std::span<ReturnSlot> room);

// As far as the innermost frames show.
bool is_in_signal_handler();

inline constexpr std::size_t kDeepestHandler = 64;

}  // namespace gaia::shim
