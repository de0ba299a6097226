#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/claims.h"
#include "analysis/model.h"
#include "analysis/report.h"
#include "analysis/selection.h"

namespace gaia::analysis {

struct Options {
  bool strict = false;
  std::vector<std::string> nvtx_globs;
  std::vector<std::string> selectors;  // none: every benchmark
  std::vector<Suppression> suppressions;
  std::vector<Claim> claims;
  std::optional<std::string> claim_problem;  // a claim was asked for, and could not be read
};

// Judges the trace's first run. The same model and options always give the same report.
Report judge(const Model& model, const Options& options);

}  // namespace gaia::analysis
