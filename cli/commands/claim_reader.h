// Finds the times that a program claims, in its output or its results file.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "analysis/verdict/judge.h"

namespace re2 {
class RE2;
}

namespace gaia::cli {

class ClaimReader {
 public:
  // Group 1 of the pattern is the figure, and group 2, if there is one, its unit. `work` is the
  // bytes or operations of one call, for a rate. Throws Failure where these do not fit together.
  ClaimReader(const std::string& pattern, std::string unit, const std::string& work);
  ~ClaimReader();
  ClaimReader(const ClaimReader&) = delete;
  ClaimReader& operator=(const ClaimReader&) = delete;

  // Sets the claims, or the problem. `source` names the text for the user.
  void read(std::string text, const std::string& source, analysis::Options& options) const;

 private:
  [[nodiscard]] analysis::Claim claim_of(const std::string& figure, const std::string& unit) const;

  std::unique_ptr<re2::RE2> pattern_;
  std::string unit_;
  std::optional<double> work_;
};

}  // namespace gaia::cli
