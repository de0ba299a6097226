// How a process ends. What CUPTI holds must be taken before it does, and the launcher must be able
// to tell an exit from a crash, and a crash from a worker that its parent has finished with.
#pragma once

namespace gaia::shim {

// Flushes everything, and notes that in the log. Later calls are still recorded.
void close_log();
// The same, and notes the status. `on_exit` takes this.
void exit_with(int status, void* unused);

}  // namespace gaia::shim
