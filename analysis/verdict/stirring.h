// What the stirred runs show: whether each benchmark's windows write data, and whether that follows
// the program's inputs.
#pragma once

#include <string_view>

#include "analysis/verdict/judge.h"

namespace gaia::analysis {

// Adds findings, takes back the guesses that the experiment refutes, and fills the summaries.
// `role` is that of the runs that stirred `first`'s benchmarks.
void apply_stirs(JudgedRun& first, const Model& model, std::string_view role);

// After `apply_stirs` on both.
void hold_to_references_inputs(JudgedRun& program, const JudgedRun& reference);

}  // namespace gaia::analysis
