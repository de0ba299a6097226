#pragma once

#include <filesystem>
#include <span>
#include <vector>

#include "cli/record/launcher.h"

namespace gaia::cli {

// `run_traced` for each, all at once. Each is supervised by a process of its own.
std::vector<Outcome> run_side_by_side(std::span<const LaunchOptions> launches,
                                      std::span<const std::filesystem::path> logs);

}  // namespace gaia::cli
