#pragma once

#include <ostream>

#include "analysis/verdict/judge.h"

namespace gaia::cli {

// Writes the processes of the first run, and any other that holds one of the report's benchmarks.
// `records` is the trace itself, for what the model does not keep of each call.
void export_perfetto(const analysis::Model& model, const analysis::JudgedRun& judged,
                     std::istream& records, std::ostream& out);

}  // namespace gaia::cli
