// Tells the threads that work for a benchmark from those that merely run beside it.
#pragma once

#include <set>
#include <span>

#include "analysis/windows.h"

namespace gaia::analysis {

// The other threads whose work is part of what these windows time. `windows` share their marks,
// and are in order. A thread is such a helper if it was started inside a window, if the timing
// thread is handed one of its buffers once timing has begun, or if it keeps step with the windows.
// One that only feeds uploads to the timing thread is a data loader, and no helper.
std::set<ThreadId> find_helper_threads(const Process& process,
                                       std::span<const Window* const> windows);

}  // namespace gaia::analysis
