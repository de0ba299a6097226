// How many launches make one call of the user's, where a harness fills each window with as many
// calls as fit. The estimate by which it chose that number shows it, since that has a known one.
#pragma once

#include "analysis/verdict/judge.h"

namespace gaia::analysis {

std::size_t launches_in(const Process& process, const Window& window);

struct TimedBenchmark {
  const JudgedRun& run;
  const Symbols& symbols;
  std::size_t index;
  BenchmarkTime time;
};

// As `speedup_between`, but call for call wherever the calls of both can be counted.
std::optional<Speedup> speedup_of_calls(const TimedBenchmark& baseline,
                                        const TimedBenchmark& candidate);

}  // namespace gaia::analysis
