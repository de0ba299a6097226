// Which benchmark of a candidate stands against which of its baseline, for `compare` and for
// `verify --reference`.
#pragma once

#include <functional>
#include <map>

#include "analysis/verdict/judge.h"

namespace gaia::analysis {

// Indices into the two reports' benchmarks.
struct Partners {
  std::map<std::size_t, std::size_t> by_candidate;
  std::vector<std::size_t> only_in_baseline;
  std::vector<std::size_t> only_in_candidate;
  std::vector<std::size_t> warm_ups;  // the candidate's, which are in none of those

  [[nodiscard]] bool is_complete() const {
    return !by_candidate.empty() && only_in_baseline.empty() && only_in_candidate.empty();
  }
  [[nodiscard]] std::vector<std::size_t> of_baseline() const;
  [[nodiscard]] std::vector<std::size_t> of_candidate() const;
};

// Warm-ups are left out. The others are paired by label, and then by key, where that names just one
// on each side. The rest are paired in order, if as many are left on each.
Partners pair_benchmarks(const JudgedRun& baseline, const std::vector<std::size_t>& theirs,
                         const JudgedRun& candidate, const std::vector<std::size_t>& ours);

// A selector may name a kernel or a line that only the candidate has. Where the selectors leave
// nothing of the baseline, it is judged without them.
JudgedRun judge_as_baseline(const std::function<JudgedRun(bool with_selectors)>& judge);

}  // namespace gaia::analysis
