// The times that a program claims, held against what its timers measured.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "analysis/inference/windows.h"
#include "analysis/report/report.h"

namespace gaia::analysis {

// A printed figure stands for all that round to it.
struct Claim {
  std::string text;
  double us = 0;
  double least_us = 0;
  double most_us = 0;
};

struct ClaimMatch {
  std::vector<bool> claimed;  // for each benchmark: some claim is its figure
  bool all_explained = true;
  std::vector<Finding> findings;
  std::vector<std::string> notes;
};

// A claim may be any figure from a benchmark's least to its greatest, or its total; less a timed
// baseline; divided by a repeat count that shows in the window's work.
ClaimMatch match_claims(std::span<const Claim> claims, const Run& run, const Symbols& symbols,
                        std::span<const Benchmark> benchmarks, const std::vector<bool>& candidates);

}  // namespace gaia::analysis
