#pragma once

#include "analysis/inference/windows.h"
#include "analysis/report/report.h"

namespace gaia::analysis {

inline constexpr const char* kOwnOrigin = "candidate";

// Sets each kernel's origin, and its share where the device's times are known.
void describe_origins(BenchmarkSummary& summary, const Process& process, const Symbols& symbols);

}  // namespace gaia::analysis
