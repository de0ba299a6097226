// Where a speed-up came from: two judged traces, benchmark by benchmark.
#pragma once

#include "analysis/verdict/judge.h"

namespace gaia::analysis {

struct CompareOptions {
  std::optional<double> least_speedup;
  bool is_same_problem = false;  // whatever the traces say
};

// Adds the comparison to the candidate's report. Its verdict stays `pass`, and gets a speed-up,
// only where the baseline passes too, both time the same problem, and every benchmark has a
// partner.
void compare(const JudgedRun& baseline, const Symbols& baseline_symbols, JudgedRun& candidate,
             const Symbols& candidate_symbols, const CompareOptions& options = {});

}  // namespace gaia::analysis
