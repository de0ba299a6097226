#include "shim/os/stack_walk.h"

#include <unwind.h>

#include <array>
#include <functional>

namespace gaia::shim {

StackWalk walk_stack(const void* floor, std::span<ReturnSlot> room) {
  struct Progress {
    const void* floor;
    std::span<ReturnSlot> room;
    std::size_t depth = 0;
    int was_interrupted = 0;
  } progress{floor, room};
  _Unwind_Backtrace(
      [](_Unwind_Context* frame, void* data) {
        Progress& state = *static_cast<Progress*>(data);
        const ReturnSlot slot{
            reinterpret_cast<void* const*>(_Unwind_GetCFA(frame)) - 1,
            reinterpret_cast<void*>(_Unwind_GetIPInfo(frame, &state.was_interrupted))};
        if (state.was_interrupted != 0 || slot.return_address == nullptr ||
            state.depth == state.room.size())
          return _URC_END_OF_STACK;
        if (std::greater<const void*>()(slot.place, state.floor)) state.room[state.depth++] = slot;
        return _URC_NO_REASON;
      },
      &progress);
  return {room.first(progress.depth), progress.was_interrupted != 0};
}

bool is_in_signal_handler() {
  std::array<ReturnSlot, kDeepestHandler> room{};
  return walk_stack(nullptr, room).ends_at_signal;
}

}  // namespace gaia::shim
