#include "shim/record/stack_memo.h"

#include <unwind.h>

#include <algorithm>

namespace gaia::shim {
namespace {

// A full bucket stays as it is: its other stacks are unwound each time.
constexpr std::size_t kLargestBucket = 16;

}  // namespace

void StackMemo::remember(std::uint64_t key, trace::StackId id, const void* floor,
                         std::span<void* const> addresses) {
  std::vector<Known>& bucket = buckets_[key % buckets_.size()];
  if (bucket.size() == kLargestBucket || addresses.empty()) return;

  // unw_backtrace does not tell where it found each address. The compiler's own unwinder does.
  struct Walk {
    const void* floor;
    std::size_t most;
    std::vector<Slot> slots;
  } walk{floor, addresses.size(), {}};
  walk.slots.reserve(walk.most);
  _Unwind_Backtrace(
      [](_Unwind_Context* frame, void* data) {
        Walk& state = *static_cast<Walk*>(data);
        const Slot slot{reinterpret_cast<void* const*>(_Unwind_GetCFA(frame)) - 1,
                        reinterpret_cast<void*>(_Unwind_GetIP(frame))};
        if (slot.return_address == nullptr) return _URC_END_OF_STACK;
        if (std::greater<const void*>()(slot.place, state.floor)) state.slots.push_back(slot);
        return state.slots.size() < state.most ? _URC_NO_REASON : _URC_END_OF_STACK;
      },
      &walk);

  // Both unwinders must agree all the way out. A signal's frame, for one, has no such slot.
  const auto first = walk.slots.empty()
                         ? addresses.end()
                         : std::ranges::find(addresses, walk.slots[0].return_address);
  const auto depth = static_cast<std::size_t>(addresses.end() - first);
  const bool agree =
      depth > 0 && depth <= walk.slots.size() &&
      std::equal(first, addresses.end(), walk.slots.begin(),
                 [](void* address, const Slot& slot) { return address == slot.return_address; });
  walk.slots.resize(std::min(depth, walk.slots.size()));
  if (agree && is_unchanged(walk.slots)) bucket.push_back({key, id, std::move(walk.slots)});
}

}  // namespace gaia::shim
