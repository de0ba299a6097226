// How far one candidate of a batch got.
#pragma once

#include <optional>
#include <set>
#include <string>

#include "cli/render/json.h"

namespace gaia::cli {

struct Standing {
  // From the candidate's line of results.
  static Standing of(const Json& result);

  bool is_built = false;
  bool is_right = false;          // in every value that was checked
  std::optional<double> speedup;  // with a `pass`
  std::set<std::string> reasons;  // the rules that reject it, or else why it has no verdict
};

}  // namespace gaia::cli
