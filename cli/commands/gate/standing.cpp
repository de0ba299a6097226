#include "cli/commands/gate/standing.h"

#include "cli/render/ci/labelled_report.h"

namespace gaia::cli {
// A results file may have been edited, so no key is taken for granted.
Standing Standing::of(const Json& result) {
  const auto text_of = [](const Json& object, const char* key) {
    return member(object, key).is_string() ? text_at(object, key) : "";
  };
  Standing standing{.is_built = member(result, "built") == true,
                    .is_right = member(result, "correct") == true};
  const std::string verdict = text_of(result, "verdict");
  std::set<std::string> warnings;
  for (const Json& finding : member(result, "findings")) {
    (text_of(finding, "severity") == "error" ? standing.reasons : warnings)
        .insert(text_of(finding, "rule"));
  }
  // Under --strict a warning rejects.
  if (verdict == "reject" && standing.reasons.empty()) standing.reasons = warnings;
  if (verdict == "inconclusive") {
    for (const Json& cause : member(result, "causes"))
      standing.reasons.insert(text_of(cause, "id"));
  }
  if (verdict.empty()) standing.reasons.insert("error");
  if (const Json& speedup = member(result, "speedup"); verdict == "pass" && speedup.is_number())
    standing.speedup = speedup.get<double>();
  return standing;
}

}  // namespace gaia::cli
