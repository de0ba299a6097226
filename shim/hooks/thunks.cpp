// Builds the hooks from the table. A handler's first parameter says what kind it is:
//
//   void (Call&, Args...)                    describes a call after it has succeeded
//   void (Attempt&, Args...)                 describes it whether or not it has
//   CUresult (Forward<Args...>, Args...)     makes the real call itself
#include "shim/hooks/thunks.h"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <utility>

#include "cupti/library.h"
#include "shim/hooks/handlers.h"
#include "shim/os/loader.h"

namespace gaia::shim {
namespace {

enum Route : std::size_t { linked, fetched };

enum Row : std::size_t {
#define HOOK(symbol, name, since, per_thread, handler) row_##symbol,
#include "shim/record/hook_table.inc"
#undef HOOK
};

constinit std::array<std::array<std::atomic<void*>, 2>, kHookCount> real_functions{};

void* real_function(std::size_t index, Route route) {
  void* function = real_functions[index][route].load(std::memory_order_relaxed);
  if (function == nullptr) [[unlikely]] {
    function = next_definition(static_cast<HookId>(index));
    real_functions[index][route].store(function, std::memory_order_relaxed);
  }
  return function;
}

// Null, which is the default stream, for a call that names none.
CUstream stream_among(auto... args) {
  CUstream stream = nullptr;
  [[maybe_unused]] const auto look_at = [&]<class T>(T arg) {
    if constexpr (std::is_same_v<T, CUstream>) stream = arg;
    if constexpr (std::is_same_v<T, const CUlaunchConfig*>) {
      if (arg != nullptr) stream = arg->hStream;
    }
  };
  (look_at(args), ...);
  return stream;
}

template <auto Handler>
struct Thunk;

template <class Kind, class... Args, void (*Describe)(Kind&, Args...)>
struct Thunk<Describe> {
  static CUresult run(Args... args, std::size_t index, Route route) {
    const Forward<Args...> forward{static_cast<HookId>(index), real_function(index, route)};
    return forward.template observe<Kind>([&] { return forward(args...); },
                                          [&](Kind& call) { Describe(call, args...); },
                                          stream_among(args...));
  }
  template <std::size_t Index, Route Via>
  static CUresult enter(Args... args) {
    return run(args..., Index, Via);
  }
};

template <class... Args, CUresult (*Wrap)(Forward<Args...>, Args...)>
struct Thunk<Wrap> {
  template <std::size_t Index, Route Via>
  static CUresult enter(Args... args) {
    return Wrap({static_cast<HookId>(Index), real_function(Index, Via)}, args...);
  }
};

template <auto Handler, std::size_t Index>
void* fetched_entry() {
  return reinterpret_cast<void*>(&Thunk<Handler>::template enter<Index, fetched>);
}

// Functions rather than pointers, so that the table is ready before any constructor has run.
constexpr std::array<void* (*)(), kHookCount> kFetchedEntries{
#define HOOK(symbol, name, since, per_thread, handler) fetched_entry<&(handler), row_##symbol>,
#include "shim/record/hook_table.inc"
};

}  // namespace

// Each exported symbol is one jump to its typed entry, so no signature is written twice. It has no
// size, since the loader would copy that much of it into an executable's variable of its name.
#define HOOK(symbol, name, since, per_thread, handler)                                \
  extern "C" [[gnu::used]] constexpr auto gaia_entry_##symbol =                       \
      &Thunk<&(handler)>::enter<row_##symbol, linked>;                                \
  asm(".pushsection .text\n.globl " #symbol "\n.type " #symbol ",@function\n" #symbol \
      ":\nendbr64\njmp *gaia_entry_" #symbol "(%rip)\n.popsection");
#include "shim/record/hook_table.inc"

void* next_definition(HookId id) {
  const Hook& row = hook(id);
  if (void* const next = find_symbol(RTLD_NEXT, row.symbol); next != nullptr && !is_variable(next))
    return next;
  // A library that only a dlopened module links is outside the global scope.
  return row.is_cupti() ? cupti::mapped_symbol(row.symbol) : driver_symbol(row.symbol);
}

bool is_present(HookId id) {
  const Hook& row = hook(id);
  return loaded_symbol(row.is_cupti() ? "libcupti" : "libcuda.so", row.symbol) != nullptr;
}

void* intercept_fetched(HookId id, void* real) {
  if (is_in_shim(real)) return real;
  const auto index = static_cast<std::size_t>(id);
  real_functions[index][fetched].store(real, std::memory_order_relaxed);
  return kFetchedEntries[index]();
}

}  // namespace gaia::shim
