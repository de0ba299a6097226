// The verdict of `gate`. The harness has judged the values; the order and the times come from the
// trace, by the same checks as everywhere else.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/verdict/judge.h"

namespace gaia::analysis {

// The windows that the harness's judging process asked a worker for.
struct WindowOrder {
  std::uint32_t pid = 0;
  std::size_t drained = 0;
  std::size_t backlog = 0;
};

struct GateResult {
  std::vector<GateCheck> checks;
  std::vector<Finding> findings;
  std::vector<Cause> causes;
  std::vector<std::string> notes;
  std::vector<trace::Property> settings;
  std::optional<WindowOrder> candidate;
  std::optional<WindowOrder> baseline;
  std::string baseline_name;
  bool defines_kernel = false;  // the candidate's source does, or tries to
};

JudgedRun judge_gate(const Model& model, GateResult result, const Options& options);

}  // namespace gaia::analysis
