// Follows the program's figures to its windows. A stretch whose time is printed is a window,
// whatever structure says, unless a sound timing of exactly its work is printed too.
#pragma once

#include <span>
#include <vector>

#include "analysis/inference/figure_fit.h"
#include "analysis/inference/timer_reads.h"

namespace gaia::analysis {

// Marks those of `windows` that are printed, and adds the missing ones.
void follow_figures(const TimerReads& reads, const Symbols& symbols,
                    std::span<const PrintedTime> figures, std::vector<Window>& windows);

// Of all that a process printed, what a trace keeps.
std::vector<trace::Figure> fitting_figures(const Process& process, const Symbols& symbols,
                                           std::span<const trace::Figure> figures);

}  // namespace gaia::analysis
