// Tells the threads that work for a benchmark from those that merely run beside it.
#pragma once

#include <cstddef>
#include <set>
#include <span>

#include "analysis/inference/windows.h"

namespace gaia::analysis {

// Whether work follows the windows one for one. `counts` is how much of it there is from each start
// mark to the next; the last period has no end. Work that runs at its own pace does not.
bool keeps_step(std::span<const std::size_t> counts);

// The other threads whose work is part of what these windows time. `windows` share their marks,
// and are in order. A thread is such a helper if it was started inside a window, if it shares a
// buffer with the windows, or if it computes something that keeps step with them or that the timing
// thread then uses. One that only feeds uploads to the windows is a data loader, and no helper.
std::set<ThreadId> find_helper_threads(const Process& process,
                                       std::span<const Window* const> windows);

}  // namespace gaia::analysis
