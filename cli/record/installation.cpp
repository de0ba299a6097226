#include "cli/record/installation.h"

namespace gaia::cli {

std::filesystem::path private_folder() {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path() /
         GAIA_PRIVATE_DIR;
}

}  // namespace gaia::cli
