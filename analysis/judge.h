#pragma once

#include <string>
#include <vector>

#include "analysis/model.h"
#include "analysis/report.h"

namespace gaia::analysis {

struct Options {
  bool strict = false;
  std::vector<std::string> nvtx_globs;
};

// Judges the trace's first run. The same model and options always give the same report.
Report judge(const Model& model, const Options& options);

}  // namespace gaia::analysis
