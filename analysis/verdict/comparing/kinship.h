// Whether two runs time the same problem. A trace cannot prove that, but a ratio needs some sign of
// it, and none against. Each function gives what is lacking, or nothing.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/verdict/judge.h"

namespace gaia::analysis {

// The benchmarks of a run that a speed-up would be made of.
struct Contender {
  const JudgedRun& run;
  const Symbols& symbols;
  std::vector<std::size_t> benchmarks;
};

// Two gates need one reference and the same workloads. Two programs need their timers in the same
// files, or else a label, a main kernel or the subject of its name in common.
std::optional<std::string> find_other_program(const Contender& baseline,
                                              const Contender& candidate);

// Whatever the kernels, one problem has the same inputs, and so some buffer of the same size.
std::optional<std::string> find_other_sizes(const Contender& baseline, const Contender& candidate);

}  // namespace gaia::analysis
