// The function with which `gate`'s harness has new device memory poisoned, outside its timed calls.
#include "shim/os/libc_function.h"
#include "shim/record/plan.h"

namespace gaia::shim {

// A negative `byte` turns it off. Returns the byte that was set before.
GAIA_EXPORT int poison_allocations(int byte) asm("gaia_trace_poison_allocations");
int poison_allocations(int byte) { return allocation_poison.exchange(byte < 0 ? kNoPoison : byte); }

}  // namespace gaia::shim
