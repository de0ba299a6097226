// The order that a blocking copy or memset implies beyond its place in the default stream.
#pragma once

#include <atomic>

#include "shim/hooks/call.h"

namespace gaia::shim {

// Set once the program gives any allocation CU_POINTER_ATTRIBUTE_SYNC_MEMOPS.
inline constinit std::atomic<bool> some_memory_synchronizes{false};

// Within device memory such a call returns at once, unless the context or an allocation was told to
// make it wait. To be called after the action is recorded.
void record_forced_wait(Call& call, const trace::Copy& copy);
void record_forced_wait(Call& call, const trace::Fill& fill);

// The driver serializes a peer copy with the work of both its contexts and the current one. Which
// streams that covers is not measured, so a verdict that depends on it is left open. To be called
// before the copy is recorded.
void record_peer_barrier(Call& call, CUcontext to, CUcontext from);

}  // namespace gaia::shim
