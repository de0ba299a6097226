// What SARIF and Markdown are made from: public JSON, so that stored results serve as well as live
// ones. The renderers throw Json::exception where a key has the wrong type.
#pragma once

#include <string>

#include "cli/render/json.h"

namespace gaia::cli {

struct LabelledReport {
  std::string label;  // tells it from the others; may be empty if there are none
  // As `report_json` gives it, or a batch's line, which may have an `error` in place of a verdict.
  Json json;
};

// Keys that are missing or null read as empty.
const Json& member(const Json& object, const char* key);
std::string text_at(const Json& object, const char* key);

// As `printable` gives it, and cut short between two characters.
std::string shortened(std::string_view text, std::size_t most_bytes);

}  // namespace gaia::cli
