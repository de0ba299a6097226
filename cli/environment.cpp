#include "cli/environment.h"

#include <unistd.h>

#include <map>

#include "cli/errors.h"
#include "trace/log_layout.h"

namespace gaia::cli {
namespace {

namespace fs = std::filesystem;

bool can_preload(const fs::path& path) {
  return path.native().find_first_of(" :") == std::string::npos;
}

fs::path find_shim(const Workspace& workspace) {
  const fs::path prefix = fs::read_symlink("/proc/self/exe").parent_path().parent_path();
  fs::path shim = prefix / GAIA_PRIVATE_DIR / "libgaia-trace-shim.so";
  if (!fs::exists(shim)) {
    throw Failure("cannot record: " + shim.string() +
                  " is missing. A build without the CUDA toolkit can only analyze saved traces");
  }
  if (can_preload(shim)) return shim;
  // LD_PRELOAD has no way to quote its separators.
  fs::path link = workspace.root() / shim.filename();
  if (!can_preload(link)) {
    throw Failure("cannot record: the paths of both gaia-trace and TMPDIR hold a space or a colon");
  }
  fs::create_symlink(shim, link);
  return link;
}

}  // namespace

std::vector<std::string> traced_environment(const LaunchOptions& options,
                                            const Workspace& workspace) {
  std::map<std::string, std::string> variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const std::size_t equals = text.find('=');
    if (equals != std::string_view::npos) {
      variables.emplace(text.substr(0, equals), text.substr(equals + 1));
    }
  }
  const auto append = [&](const char* name, const std::string& item) {
    std::string& list = variables[name];
    list += (list.empty() ? "" : ":") + item;
  };

  const fs::path shim = find_shim(workspace);
  append("LD_PRELOAD", shim);
  // A program built with AddressSanitizer would refuse to start behind any preload.
  append("ASAN_OPTIONS", "verify_asan_link_order=0");
  variables.emplace("NVTX_INJECTION64_PATH", shim);
  variables[trace::kLogFolderVariable] = workspace.logs();
  variables.erase(trace::kLightVariable);
  if (options.light) variables[trace::kLightVariable] = "1";

  std::vector<std::string> entries;
  entries.reserve(variables.size());
  for (const auto& [name, value] : variables) entries.push_back(name + '=' += value);
  return entries;
}

}  // namespace gaia::cli
