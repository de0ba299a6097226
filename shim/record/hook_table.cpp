#include "shim/record/hook_table.h"

#include <algorithm>
#include <array>

namespace gaia::shim {
namespace {

constexpr std::array<Hook, kHookCount> kHooks{{
#define HOOK(symbol, name, since, per_thread, handler) \
  {#symbol, #name, since, per_thread, role_of(#name)},
#include "shim/record/hook_table.inc"
}};

static_assert(std::string_view(kHooks[0].symbol) == "cuGetProcAddress",
              "cuda.h has renamed the rows");

}  // namespace

const Hook& hook(HookId id) { return kHooks[static_cast<std::size_t>(id)]; }

std::optional<HookId> hook_for_symbol(std::string_view symbol) {
  const auto* const row =
      std::ranges::find_if(kHooks, [&](const Hook& each) { return symbol == each.symbol; });
  if (row == kHooks.end()) return std::nullopt;
  return static_cast<HookId>(row - kHooks.begin());
}

bool is_hooked_name(std::string_view name) {
  return std::ranges::any_of(kHooks, [&](const Hook& row) { return name == row.name; });
}

}  // namespace gaia::shim
