// `gate`'s figures, from the windows of both workers.
#pragma once

#include "analysis/report/report.h"
#include "analysis/verdict/gate_windows.h"

namespace gaia::analysis {

// Nothing where the trace lacks windows that it needs.
std::optional<Speedup> measure_speedup(const WorkerWindows& candidate,
                                       const WorkerWindows& baseline, bool leads_with_latency);

}  // namespace gaia::analysis
