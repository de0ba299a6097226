// The function with which `gate`'s harness has new device memory poisoned, outside its timed calls.
#include "shim/os/libc_function.h"
#include "shim/record/plan.h"

namespace gaia::shim {

// A negative `byte` turns it off.
GAIA_EXPORT void poison_allocations(int byte) asm("gaia_trace_poison_allocations");
void poison_allocations(int byte) { allocation_poison = byte < 0 ? kNoPoison : byte; }

}  // namespace gaia::shim
