#pragma once

#include <dlfcn.h>

#include <atomic>

#include "shim/os/loader.h"

// A libc hook gets its symbol from an asm label, so it need not match the header's declaration.
#define GAIA_EXPORT [[gnu::visibility("default")]]

namespace gaia::shim {

// The definition that a libc hook stands in front of.
template <class Signature>
class LibcFunction;

template <class Result, class... Args>
class LibcFunction<Result(Args...)> {
 public:
  explicit constexpr LibcFunction(const char* symbol) : symbol_(symbol) {}

  // Call it from a constructor. A look-up on first use would wait for the loader's lock, and clear
  // the program's dlerror.
  auto find() {
    Pointer function = function_.load(std::memory_order_relaxed);
    if (function == nullptr) {
      function = find_function<Pointer>(RTLD_NEXT, symbol_);
      function_.store(function, std::memory_order_relaxed);
    }
    return function;
  }

  Result operator()(Args... args) { return find()(args...); }

 private:
  using Pointer = Result (*)(Args...);

  const char* symbol_;
  std::atomic<Pointer> function_{nullptr};
};

}  // namespace gaia::shim
