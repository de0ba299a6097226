// The operator's say in what counts: which benchmarks are judged, and which findings are let off.
#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/report/report.h"

namespace gaia::analysis {

// A selector is a benchmark's key, or a glob on its label, harness, `file:line` or kernels' names.
bool is_selected(const BenchmarkSummary& benchmark, const std::string& selector);

// One `RULE:GLOB` a line; `#` starts a comment line. Throws std::invalid_argument, naming the line.
std::vector<Suppression> parse_suppressions(std::string_view text);

bool is_suppressed(const Finding& finding, const Suppression& suppression);

}  // namespace gaia::analysis
