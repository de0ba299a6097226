#include "shim/record/stack_memo.h"

#include <algorithm>

namespace gaia::shim {

std::vector<ReturnSlot> slots_of(const void* floor, std::span<void* const> addresses) {
  // unw_backtrace does not tell where it found each address. The compiler's own unwinder does.
  std::vector<ReturnSlot> slots(addresses.size());
  slots.resize(walk_stack(floor, slots).slots.size());
  if (slots.empty()) return {};

  // Both must agree all the way out. A signal's frame, for one, has no such slot.
  const auto first = std::ranges::find(addresses, slots[0].return_address);
  const auto depth = static_cast<std::size_t>(addresses.end() - first);
  const bool agree = depth <= slots.size() && std::equal(first, addresses.end(), slots.begin(),
                                                         [](void* address, const ReturnSlot& slot) {
                                                           return address == slot.return_address;
                                                         });
  slots.resize(agree ? depth : 0);
  return slots;
}

}  // namespace gaia::shim
