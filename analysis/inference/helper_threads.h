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

struct OtherThreads {
  // Their work is part of what the windows time. Such a thread was started inside a window, shares
  // a buffer with the windows, or handles data in step with them or for the timing thread. One that
  // only feeds uploads to the windows is a data loader, and no helper.
  std::set<ThreadId> helpers;
  // They only look at what finished windows have made, and hand back no more than a checksum.
  std::set<ThreadId> readers;
};

// `windows` share their marks, and are in order.
OtherThreads classify_threads(const Process& process, std::span<const Window* const> windows);

}  // namespace gaia::analysis
