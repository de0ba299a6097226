#include "shim/record/hook_table.h"

namespace gaia::shim {

const Hook& hook(HookId id) { return kHooks[static_cast<std::size_t>(id)]; }

std::optional<HookId> hook_for_symbol(std::string_view symbol) {
  const std::size_t index = hook_index(symbol);
  return index < kHookCount ? std::optional(static_cast<HookId>(index)) : std::nullopt;
}

bool is_hooked_name(std::string_view name) {
  return std::ranges::any_of(kHooks, [&](const Hook& row) { return name == row.name; });
}

}  // namespace gaia::shim
