// The function by which the pytest plugin learns that a test may have timed something.
#include "shim/os/libc_function.h"
#include "shim/record/recorder.h"

namespace gaia::shim {

// Whether a clock, a pair of events or a profiler was used since the last call, once CUDA had
// started.
GAIA_EXPORT int take_timer_use() asm("gaia_trace_take_timer_use");
int take_timer_use() { return has_used_timer.exchange(false) ? 1 : 0; }

}  // namespace gaia::shim
