// Windows between reads of a host clock.
//
// The trace never shows which reads get subtracted, so they are paired by structure here, and by
// the figures that the program prints in printed_windows.h. A function owns the reads beneath it if
// two consecutive ones, of the same clock, have work between them; otherwise it is a helper such as
// `tic`, and its reads count as its caller's. The order in which an owner's read sites first appear
// is one pass of its loop: a step back in that order joins the end of one pass to the start of the
// next, and is no window.
#pragma once

#include <span>
#include <vector>

#include "analysis/inference/timer_reads.h"

namespace gaia::analysis {

// `others` are the event and profiler windows: a clock that is read early round work which they
// time is a time budget, or measures the host on purpose.
std::vector<Window> find_clock_windows(const TimerReads& reads, const Symbols& symbols,
                                       std::span<const Window> others);

}  // namespace gaia::analysis
