// The hook table as data.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace gaia::shim {

// A row of hook_table.inc, by position.
enum class HookId : std::uint16_t {};

inline constexpr std::size_t kHookCount = 0
#define HOOK(...) +1  // NOLINT(bugprone-macro-parentheses): a term of the sum
#include "shim/record/hook_table.inc"
    ;

// The CUDA version whose headers the table was read against.
inline constexpr int kNewestKnownVersion = 13050;

// What a fence must be made ahead of.
enum class HookRole : std::uint8_t { none, work, event_record, stream_destroy };

constexpr HookRole role_of(std::string_view name) {
  for (const char* const prefix :
       {"cuLaunch", "cuGraphLaunch", "cuStreamAddCallback", "cuMemcpy", "cuMemset", "cuMemPrefetch",
        "cuMemDiscardAndPrefetch", "cuMemBatchDecompress", "cuFabricCpy"}) {
    if (name.starts_with(prefix)) return HookRole::work;
  }
  if (name.starts_with("cuEventRecord")) return HookRole::event_record;
  return name == "cuStreamDestroy" ? HookRole::stream_destroy : HookRole::none;
}

struct Hook {
  const char* symbol;
  const char* name;
  int since;
  bool per_thread;
  HookRole role;

  [[nodiscard]] constexpr bool is_cupti() const { return since == 0; }
};

const Hook& hook(HookId id);
std::optional<HookId> hook_for_symbol(std::string_view symbol);
bool is_hooked_name(std::string_view name);

}  // namespace gaia::shim
