// A check reads the evidence on one benchmark and says what it finds. To add one: write its file,
// declare it here, list it below, and give its rule an entry in rules.cpp, samples and docs.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "analysis/report.h"
#include "analysis/windows.h"
#include "analysis/wording.h"

namespace gaia::analysis {

struct Evidence {
  const Symbols& symbols;
  const Run& run;
  std::span<const Benchmark> all;  // of every process
  const Benchmark& benchmark;

  const Process& process = *benchmark.process;
  CodeRoles roles{symbols};
  Wording wording{symbols, process};
};

struct Judgement {
  std::vector<Finding> findings;
  std::vector<Cause> causes;  // where the verdict depends on something that the trace cannot show
};

void check_early_start(const Evidence& evidence, Judgement& judgement);
void check_late_finish(const Evidence& evidence, Judgement& judgement);

inline constexpr std::array kChecks{check_early_start, check_late_finish};

}  // namespace gaia::analysis
