// What is missing from a run's evidence. Some gaps rule out a `pass` (causes); others only narrow
// what was judged (notes).
#pragma once

#include <span>
#include <string>
#include <vector>

#include "analysis/inference/windows.h"
#include "analysis/report/report.h"

namespace gaia::analysis {

// No finding can be trusted on such a process: the missing call may be the wait.
bool has_lost_calls(const Process& process);

// `has_subject`: a benchmark of the program's own, holding device work, was judged.
std::vector<Cause> find_causes(const Run& run, const Symbols& symbols,
                               std::span<const Benchmark> benchmarks, bool has_subject);

std::vector<std::string> find_notes(const Run& run);

Provenance describe_provenance(const Run& run);

}  // namespace gaia::analysis
