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

// All that a trace keeps of the text that was searched.
struct ClaimMatches {
  std::string figures;  // as trace::attachment::kClaimFigures has them
  std::string problem;  // empty where there is none
};

class ClaimReader {
 public:
  // Group 1 of the pattern is the figure, and group 2, if there is one, its unit. `work` is the
  // bytes or operations of one call, for a rate. Throws Failure where these do not fit together.
  ClaimReader(const std::string& pattern, std::string unit, const std::string& work);
  ~ClaimReader();
  ClaimReader(const ClaimReader&) = delete;
  ClaimReader& operator=(const ClaimReader&) = delete;

  // `source` names the text for the user.
  [[nodiscard]] ClaimMatches search(std::string text, const std::string& source) const;
  // Sets the claims, and the problem.
  void read(const ClaimMatches& matches, analysis::Options& options) const;

 private:
  [[nodiscard]] analysis::Claim claim_of(const std::string& figure, const std::string& unit) const;

  std::unique_ptr<re2::RE2> pattern_;
  std::string separators_;  // the commas and colons that the pattern spells out
  std::string unit_;
  std::optional<double> work_;
};

}  // namespace gaia::cli
