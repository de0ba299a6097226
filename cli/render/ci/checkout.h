// The repository that a report is about, in which a pull request knows files by relative paths.
// It looks whether files exist, and reads none.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "cli/render/json.h"

namespace gaia::cli {

struct SourcePlace {
  std::string path;  // relative to the checkout if it is in there, and else as the trace has it
  bool is_in_checkout = false;
  std::uint32_t line = 0;
  std::string function;
};

class Checkout {
 public:
  // The nearest folder from this one upwards that has a `.git`, or else this one.
  explicit Checkout(const std::filesystem::path& working_folder);

  // Also for the same file in another checkout, as on the machine that recorded the trace, or in an
  // installed copy of the project.
  [[nodiscard]] std::optional<std::string> find(const std::string& file) const;

  // The innermost frame that is in the checkout, or else the innermost. Nothing for no frames.
  [[nodiscard]] std::optional<SourcePlace> place_of(const Json& stack) const;

 private:
  [[nodiscard]] std::optional<std::string> search(const std::filesystem::path& file) const;

  std::filesystem::path working_folder_;
  std::filesystem::path root_;
  mutable std::map<std::string, std::optional<std::string>> found_;
};

}  // namespace gaia::cli
