#pragma once

#include <span>

#include "analysis/inference/windows.h"
#include "analysis/report/report.h"
#include "analysis/wording/wording.h"

namespace gaia::analysis {

// Lays the window out with each operation as early as the order allows. The measured timeline of
// one run may hide the flaw; this one always shows it. Lengths are CUPTI's where it has them.
// `backlog` is the earlier work behind which the start mark waits.
Diagram draw_window(const Process& process, const Wording& wording, const Window& window,
                    std::span<const OpId> backlog);

}  // namespace gaia::analysis
