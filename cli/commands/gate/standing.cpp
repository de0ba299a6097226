#include "cli/commands/gate/standing.h"

namespace gaia::cli {
namespace {

// A results file may have been edited, so no key is taken for granted.
Json field_of(const Json& object, const char* key) {
  return object.is_object() ? object.value(key, Json()) : Json();
}

std::string text_field_of(const Json& object, const char* key) {
  const Json field = field_of(object, key);
  return field.is_string() ? field.get<std::string>() : "";
}

}  // namespace

Standing Standing::of(const Json& result) {
  Standing standing;
  bool has_wrong_value = false;
  for (const Json& check : field_of(result, "checks")) {
    const std::string name = text_field_of(check, "name");
    const std::string status = text_field_of(check, "status");
    standing.is_built |= name == "runs";
    standing.is_right |= name == "values" && status == "pass";
    has_wrong_value |= status == "fail" &&
                       (field_of(check, "gate") == 1 || name == "timed values" || name == "runs");
  }
  standing.is_right &= !has_wrong_value;

  const std::string verdict = text_field_of(result, "verdict");
  std::set<std::string> warnings;
  for (const Json& finding : field_of(result, "findings")) {
    if (text_field_of(finding, "stage") == "build") standing.is_built = false;
    (text_field_of(finding, "severity") == "error" ? standing.reasons : warnings)
        .insert(text_field_of(finding, "rule"));
  }
  // Under --strict a warning rejects.
  if (verdict == "reject" && standing.reasons.empty()) standing.reasons = warnings;
  if (verdict == "inconclusive") {
    for (const Json& cause : field_of(result, "causes"))
      standing.reasons.insert(text_field_of(cause, "id"));
  }
  if (verdict.empty()) standing.reasons.insert("error");
  // Whatever passes against such a reference is not known to be right.
  if (standing.reasons.contains("weak-reference")) standing.is_right = false;
  if (const Json speedup = field_of(result, "speedup"); verdict == "pass" && speedup.is_number())
    standing.speedup = speedup.get<double>();
  return standing;
}

}  // namespace gaia::cli
