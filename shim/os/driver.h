// The driver functions that the shim calls itself, past its own hooks.
#pragma once

#include <cuda.h>

#include <atomic>
#include <cstddef>

#include "trace/actions.h"

namespace gaia::shim {

// Null where no driver can be loaded, or it has no such symbol.
void* driver_symbol(const char* symbol);

// Looked up on first use. A driver too old to have it answers CUDA_ERROR_NOT_FOUND.
template <class... Args>
class DriverFunction {
 public:
  explicit constexpr DriverFunction(const char* symbol) : symbol_(symbol) {}

  CUresult operator()(Args... args) {
    void* function = function_.load(std::memory_order_relaxed);
    if (function == nullptr) [[unlikely]] {
      function = driver_symbol(symbol_);
      if (function == nullptr) return CUDA_ERROR_NOT_FOUND;
      function_.store(function, std::memory_order_relaxed);
    }
    return reinterpret_cast<CUresult (*)(Args...)>(function)(args...);
  }

 private:
  const char* symbol_;
  std::atomic<void*> function_{nullptr};
};

inline constinit DriverFunction<int*> driver_version("cuDriverGetVersion");

template <class T>
trace::Handle handle_of(T* pointer) {
  return reinterpret_cast<std::uintptr_t>(pointer);
}

template <class Pointer>
Pointer object_of(trace::Handle handle) {
  return reinterpret_cast<Pointer>(handle);
}

// Memory that the driver does not know is `unknown`.
trace::Memory memory_at(trace::Address address, trace::Memory unknown);

}  // namespace gaia::shim
