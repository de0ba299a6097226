// Stir: before one window of each benchmark, flips last bits in the data, and sees what the window
// then writes. This part chooses the window, and the memory to stir.
#pragma once

#include <vector>

#include "analysis/model/buffers.h"
#include "analysis/verdict/judge.h"
#include "trace/plan.h"

namespace gaia::analysis {

// Why this benchmark cannot be stirred, or null.
const char* obstacle_to_stirring(const JudgedRun& first, std::size_t benchmark);

// The middle one.
const Window& stirred_window(const Benchmark& benchmark);

// An input that the caller gives anew from call to call, and the work that shows it.
struct ChangingInput {
  trace::Address buffer = 0;
  OpId shown_by = kNoOp;
};
std::vector<ChangingInput> find_changing_inputs(const JudgedRun& first, std::size_t benchmark,
                                                const Symbols& symbols);

// Empty where no benchmark has anything of that scope.
std::vector<trace::StirPlan> plan_stirs(const JudgedRun& first, const Symbols& symbols,
                                        trace::Stirred::Scope scope);

}  // namespace gaia::analysis
