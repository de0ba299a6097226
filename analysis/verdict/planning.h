// What the later runs of `verify` take from the first.
#pragma once

#include <vector>

#include "analysis/verdict/judge.h"
#include "trace/plan.h"

namespace gaia::analysis {

// Whether `verify` times this benchmark again.
bool is_retimed(const JudgedRun& first, std::size_t benchmark);

// Why its marks cannot be fenced, or null.
const char* obstacle_to_fences(const JudgedRun& first, std::size_t benchmark);

trace::Plan plan_fences(const JudgedRun& first, const Symbols& symbols);

// Whether fences would change any window.
bool needs_fences(const JudgedRun& first, const trace::Plan& fences);

// Names this operation's call, or this mark of the host's, for a later run.
trace::Turn turn_of(const Process& process, const Symbols& symbols, const Origin& call);

std::vector<trace::Replay> plan_replays(const Run& first, const Symbols& symbols);

}  // namespace gaia::analysis
