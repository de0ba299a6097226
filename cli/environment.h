#pragma once

#include <string>
#include <vector>

#include "cli/launcher.h"

namespace gaia::cli {

// This process's environment, with what loads and configures the shim.
std::vector<std::string> traced_environment(const LaunchOptions& options,
                                            const Workspace& workspace);

}  // namespace gaia::cli
