// Work belongs to a window by submission, except
//
// - what an overlapping window of the same harness function encloses (a pair of events a stream);
// - uploads, and kernels on them, that only later windows consume (a prefetch);
// - what a vendor's library sets up for itself in a first window;
// - the work of another thread that runs at its own pace and shares no buffer with the timing one.
#pragma once

#include <vector>

#include "analysis/inference/windows.h"

namespace gaia::analysis {

// `windows` are those of one process, in order of their start.
void excuse_foreign_work(const Process& process, const Symbols& symbols,
                         std::vector<Window>& windows, Decisions& decisions);

}  // namespace gaia::analysis
