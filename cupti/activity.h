// What the device really ran. Only activity records are collected: callbacks on the driver's calls
// slow a launch-bound program far more than the hooks do. Callers are recording (host.h).
#pragma once

#include <cuda.h>

#include <cstdint>

namespace gaia::cupti {

// Gives whether it has started.
bool start(int driver_version);
// By force, since one running kernel would keep back a whole buffer.
void flush_all();
// The same, as the process leaves. CUPTI may then be torn down at any moment.
void flush_for_good();
// For a thread that knows nothing of what the others do. Force costs running kernels their times.
void flush_from_outside(bool by_force);

// Which of CUPTI's two activity APIs the program is about to use, as far as its call shows.
enum class Claim : std::uint8_t { first_api, second_api };

// Leaves CUPTI to the program for good. `first_call` is what the program is about to call.
void step_aside(const char* first_call, Claim claim);
bool is_taken_by_program();

// The ids that their activity records will carry, or 0. A stream's is not always cuStreamGetId's.
std::uint32_t stream_id(CUstream stream);
std::uint32_t graph_id(CUgraphExec executable);

}  // namespace gaia::cupti
