// How far `gate`'s candidate got, in the terms of a reward function.
#pragma once

#include <optional>
#include <string>

#include "analysis/report/report.h"

namespace gaia::analysis {

// An empty answer means that the checks could not tell.
struct GateOutcome {
  std::optional<bool> is_built;
  std::optional<bool> is_correct;
  std::string failure;  // build, exception, crash, fault or hang
  std::optional<double> absolute_error;
  std::optional<double> relative_error;
};

GateOutcome outcome_of(const Report& report);

}  // namespace gaia::analysis
