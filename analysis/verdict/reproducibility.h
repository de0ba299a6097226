// Whether a program's outputs repeat, from its untimed runs.
#pragma once

#include <vector>

#include "analysis/model/model.h"
#include "analysis/report/report.h"
#include "trace/names.h"

namespace gaia::analysis {

// A race with two outcomes would agree with the poison this often by chance once in 512 times.
inline constexpr std::size_t kRunsToShowPoison = 10;

struct Repeats {
  Reproducibility summary;
  // `nondeterministic` comes as an error where it is certain; how much it weighs is the caller's
  // say.
  std::vector<Finding> findings;
  std::vector<std::string> notes;
  std::vector<const Run*> runs;
  bool outputs_differ = false;  // for whatever reason
  bool repeats_where_written = false;
};

// Judges the latest series of untimed runs that has been compared.
Repeats judge_repeats(const Model& model, const trace::role::Verified& roles);

}  // namespace gaia::analysis
