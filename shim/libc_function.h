#pragma once

#include <dlfcn.h>

#include <atomic>

#include "shim/loader.h"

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

  Result operator()(Args... args) {
    Pointer function = function_.load(std::memory_order_relaxed);
    if (function == nullptr) {
      function = find_function<Pointer>(RTLD_NEXT, symbol_);
      function_.store(function, std::memory_order_relaxed);
    }
    return function(args...);
  }

 private:
  using Pointer = Result (*)(Args...);

  const char* symbol_;
  std::atomic<Pointer> function_{nullptr};
};

}  // namespace gaia::shim
