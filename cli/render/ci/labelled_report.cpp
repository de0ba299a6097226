#include "cli/render/ci/labelled_report.h"

#include "cli/os/terminal.h"

namespace gaia::cli {

const Json& member(const Json& object, const char* key) {
  static const Json nothing;
  const auto found = object.find(key);
  return found != object.end() ? *found : nothing;
}

std::string text_at(const Json& object, const char* key) {
  const Json& value = member(object, key);
  return value.is_null() ? "" : value.get<std::string>();
}

std::string shortened(std::string_view text, std::size_t most_bytes) {
  const std::string shown = printable(text);
  const std::string_view kept = beginning_of(shown, most_bytes);
  return std::string(kept) + (kept.size() < shown.size() ? "…" : "");
}

}  // namespace gaia::cli
