// The frame round every entry point of the fake driver.
//
// The fake keeps the books of the real driver, and refuses the misuse that a tracer might commit,
// but it schedules nothing: an operation has finished when the call that submits it returns.
#pragma once

#include <cuda.h>

#include <mutex>

#include "tests/fake_driver/tally.h"

namespace fake {

// Ends the current entry point with `code` unless the condition holds.
void require(bool condition, CUresult code = CUDA_ERROR_INVALID_VALUE);

struct Refusal {
  CUresult code;
};

std::recursive_mutex& driver_mutex();
bool initialised();
bool has_faulted();

template <typename Body>
CUresult entry_point(const Body& body) {
  const std::lock_guard lock(driver_mutex());
  if (!initialised()) return CUDA_ERROR_NOT_INITIALIZED;
  if (has_faulted()) return CUDA_ERROR_ILLEGAL_ADDRESS;
  try {
    body();
  } catch (const Refusal& refusal) {
    // Asking until an answer is refused is the way to count a kernel's parameters.
    if (refusal.code != CUDA_ERROR_INVALID_VALUE) ++tally.refusals;
    return refusal.code;
  }
  return CUDA_SUCCESS;
}

// Never destroyed, because exit handlers of the program and of the tracer still call the driver.
template <typename State>
State& global() {
  static auto* const state = new State;
  return *state;
}

}  // namespace fake
