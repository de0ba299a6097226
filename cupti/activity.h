// What the device really ran. Only activity records are collected: callbacks on the driver's calls
// slow a launch-bound program far more than the hooks do. Callers are recording (host.h).
#pragma once

#include <cuda.h>

#include <cstdint>

namespace gaia::cupti {

void start(int driver_version);
// By force, since one running kernel would keep back a whole buffer.
void flush_all();

// Leaves CUPTI to the program for good. `first_call` is what the program is about to call.
void step_aside(const char* first_call);

// The ids that their activity records will carry, or 0. A stream's is not always cuStreamGetId's.
std::uint32_t stream_id(CUstream stream);
std::uint32_t graph_id(CUgraphExec executable);

}  // namespace gaia::cupti
