// `gate`'s figures, from the windows of both workers.
#pragma once

#include "analysis/report/report.h"
#include "analysis/verdict/gate_windows.h"

namespace gaia::analysis {

// Nothing where the trace lacks windows that it needs.
std::optional<Speedup> measure_speedup(const WorkloadWindows& candidate,
                                       const WorkloadWindows& baseline, bool leads_with_latency);

// The geometric mean of each figure, over one workload or more.
Speedup mean_speedup(std::span<const Speedup> workloads);

}  // namespace gaia::analysis
