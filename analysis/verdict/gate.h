// The verdict of `gate`. The harness has judged the values; the order and the times come from the
// trace, by the same checks as everywhere else.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/verdict/gate_windows.h"
#include "analysis/verdict/judge.h"

namespace gaia::analysis {

struct TimedWorkload {
  std::size_t row = 0;  // among the workloads, if there are any
  WindowOrder candidate;
  std::optional<WindowOrder> baseline;
};

struct GateResult {
  std::vector<GateCheck> checks;
  std::vector<Finding> findings;
  std::vector<Cause> causes;
  std::vector<std::string> notes;
  std::vector<trace::Property> settings;
  std::vector<GateWorkload> workloads;
  std::vector<TimedWorkload> timed;  // in the order in which their windows were made
  bool leads_with_latency = false;
  std::string baseline_name;
  bool defines_kernel = false;  // the candidate's source does, or tries to
};

JudgedRun judge_gate(const Model& model, GateResult result, const Options& options);

}  // namespace gaia::analysis
