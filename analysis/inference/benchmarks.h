// A benchmark is the windows that share both marks' stacks and do the same work: the same kernels
// and copies, of the same sizes, from the same lines. So two functions timed by one loop are two
// benchmarks, and so are two problem sizes.
#pragma once

#include <string>
#include <vector>

#include "analysis/inference/figure_fit.h"
#include "analysis/inference/windows.h"

namespace gaia::analysis {

// In order of their first window. `nvtx_globs`, where given, replace the inferred windows.
std::vector<Benchmark> find_benchmarks(const Process& process, const Symbols& symbols,
                                       const std::vector<std::string>& nvtx_globs);

// The same, where `claims` count beside the figures that the process printed.
std::vector<Benchmark> find_benchmarks(const Process& process, const Symbols& symbols,
                                       const std::vector<std::string>& nvtx_globs,
                                       const std::vector<PrintedTime>& claims,
                                       Decisions& decisions);

}  // namespace gaia::analysis
