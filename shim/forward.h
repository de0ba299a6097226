#pragma once

#include <cuda.h>

#include <cstdint>
#include <type_traits>

#include "shim/call.h"

namespace gaia::shim {

// An argument that a handler only passes on. Every hooked function takes integers and pointers,
// which the x86-64 ABI passes alike, each in a register or stack slot of its own.
using Word = std::uintptr_t;

// The real function behind a hook.
template <class... Args>
struct Forward {
  HookId hook;
  void* function;

  CUresult operator()(Args... args) const {
    if (function == nullptr) return CUDA_ERROR_SHARED_OBJECT_SYMBOL_NOT_FOUND;
    return reinterpret_cast<CUresult (*)(Args...)>(function)(args...);
  }

  // Stamps `invoke`, which makes the real call, and then lets `describe` record it.
  template <class Kind = Call>
  CUresult observe(auto&& invoke, auto&& describe, CUstream stream = nullptr) const {
    const Entered entered;
    if (entered.recorder() == nullptr) return invoke();
    Kind call(*entered.recorder(), hook, stream);
    const CUresult result = invoke();
    call.finish(result, std::is_same_v<Kind, Attempt>, [&] { describe(call); });
    return result;
  }
};

}  // namespace gaia::shim
