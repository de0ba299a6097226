// A pool ends its workers by a signal, and what CUPTI holds would die with them. A handler cannot
// flush, and the signal is the program's own. So the sender, whose `kill` is hooked, first asks a
// sleeping thread of the worker's to flush, and waits a short while for that.
#pragma once

#include <sys/types.h>

namespace gaia::shim {

using Flush = void (*)(bool is_signal_fatal);

// Starts that thread, which calls `flush` with a recorder.
void serve_flush_requests(Flush flush);

// Asks every other process that `kill(target, signal)` would reach. A signal handler may call it.
void request_flushes(pid_t target, int signal);

}  // namespace gaia::shim
