#include "cli/os/workspace.h"

#include <cerrno>
#include <cstdlib>
#include <utility>

#include "cli/os/errors.h"

namespace gaia::cli {

namespace fs = std::filesystem;

fs::path temporary_folder() {
  const char* const folder = std::getenv("TMPDIR");
  return fs::absolute(folder != nullptr && *folder != 0 ? folder : "/tmp");
}

Workspace::Workspace(const fs::path& parent) {
  std::string name = parent / "gaia-trace-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) {
    throw Failure("cannot make a folder in " + parent.string() + " (choose another with TMPDIR)",
                  errno);
  }
  root_ = name;
}

void Workspace::remove() {
  std::error_code ignored;
  if (std::exchange(is_owned_, false)) fs::remove_all(root_, ignored);
}

}  // namespace gaia::cli
