#include "cli/render/ci/checkout.h"

#include "cli/render/ci/labelled_report.h"
#include "trace/modules.h"

namespace gaia::cli {
namespace {

namespace fs = std::filesystem;

bool is_file(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

bool leads_outside(const fs::path& relative) {
  return relative.empty() || *relative.begin() == "..";
}

}  // namespace

Checkout::Checkout(const fs::path& working_folder)
    : working_folder_(working_folder), root_(working_folder) {
  std::error_code ignored;
  fs::path folder = working_folder;
  while (folder.has_relative_path() && !fs::exists(folder / ".git", ignored))
    folder = folder.parent_path();
  if (fs::exists(folder / ".git", ignored)) root_ = folder;
}

std::optional<std::string> Checkout::find(const std::string& file) const {
  const auto [slot, is_new] = found_.try_emplace(file);
  if (is_new && !file.empty()) slot->second = search(fs::path(file).lexically_normal());
  return slot->second;
}

std::optional<std::string> Checkout::search(const fs::path& file) const {
  // An environment may lie in the checkout, but is no part of it.
  if (const std::string& name = file.native(); trace::is_installed_package(name)) {
    const fs::path module = fs::path(trace::path_in_packages(name)).relative_path();
    for (const char* const folder : {"", "src", "python"}) {
      if (is_file(root_ / folder / module)) return (folder / module).string();
    }
    return std::nullopt;
  }
  std::error_code error;
  const fs::path here = fs::canonical(working_folder_ / file, error);
  const bool exists = !error && is_file(here);
  if (const fs::path inside = here.lexically_relative(root_); exists && !leads_outside(inside))
    return inside.string();

  // The longest ending of the path. A mere name is too little where the file itself is at hand.
  for (fs::path ending = file.relative_path(); !ending.empty();
       ending = ending.lexically_relative(*ending.begin())) {
    if (!leads_outside(ending) && (!exists || ending.has_parent_path()) && is_file(root_ / ending))
      return ending.string();
    if (!ending.has_parent_path()) break;
  }
  return std::nullopt;
}

std::optional<SourcePlace> Checkout::place_of(const Json& stack) const {
  if (stack.empty()) return std::nullopt;
  for (const Json& frame : stack) {
    if (const std::optional<std::string> path = find(text_at(frame, "file")))
      return SourcePlace{*path, true, frame.value("line", 0U), text_at(frame, "function")};
  }
  const Json& frame = stack.front();
  const std::string file = text_at(frame, "file");
  return SourcePlace{file.empty() ? text_at(frame, "module") : file, false, frame.value("line", 0U),
                     text_at(frame, "function")};
}

}  // namespace gaia::cli
