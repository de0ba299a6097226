#include "cli/record/environment.h"

#include <unistd.h>

#include <map>

#include "cli/os/errors.h"
#include "cli/os/workspace.h"
#include "trace/log_layout.h"
#include "trace/plan.h"

namespace gaia::cli {
namespace {

namespace fs = std::filesystem;

constexpr const char* kShimName = "libgaia-trace-shim.so";

bool can_preload(const fs::path& path) {
  return path.native().find_first_of(" :") == std::string::npos;
}

// LD_PRELOAD has no way to quote its separators.
fs::path link_to(const fs::path& shim) {
  static const Workspace folder(can_preload(temporary_folder()) ? temporary_folder() : "/tmp");
  fs::path link = folder.root() / shim.filename();
  if (!fs::is_symlink(link)) fs::create_symlink(shim, link);
  return link;
}

fs::path find_shim() {
  const fs::path shim = private_folder() / kShimName;
  if (!has_shim()) {
    throw Failure("cannot record: " + shim.string() +
                  " is missing. A build without the CUDA toolkit can only analyze saved traces");
  }
  return can_preload(shim) ? shim : link_to(shim);
}

Variables inherited_variables() {
  Variables variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const std::size_t equals = text.find('=');
    if (equals != std::string_view::npos) {
      variables.emplace(text.substr(0, equals), text.substr(equals + 1));
    }
  }
  for (const char* const name :
       {trace::kLogFolderVariable, trace::kLogLimitVariable, trace::kLightVariable,
        trace::kPlanVariable, trace::kFileNotesVariable})
    variables.erase(name);
  return variables;
}

std::vector<std::string> entries_of(const Variables& variables) {
  std::vector<std::string> entries;
  entries.reserve(variables.size());
  for (const auto& [name, value] : variables) entries.push_back(name + '=' += value);
  return entries;
}

}  // namespace

bool has_shim() { return fs::exists(private_folder() / kShimName); }

std::vector<std::string> traced_environment(const Variables& more) {
  Variables variables = more;
  variables.merge(inherited_variables());
  const auto append = [&](const char* name, const std::string& item) {
    std::string& list = variables[name];
    list += (list.empty() ? "" : ":") + item;
  };
  const fs::path shim = find_shim();
  append("LD_PRELOAD", shim);
  // A program built with AddressSanitizer would refuse to start behind any preload.
  append("ASAN_OPTIONS", "verify_asan_link_order=0");
  variables.emplace("NVTX_INJECTION64_PATH", shim);
  return entries_of(variables);
}

std::vector<std::string> plain_environment() { return entries_of(inherited_variables()); }

}  // namespace gaia::cli
