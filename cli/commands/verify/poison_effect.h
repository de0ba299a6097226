// Whether the poison shows in what a program does. Bytes that were never written matter only then.
#pragma once

#include <span>
#include <string>

#include "cli/commands/verify/later_runs.h"

namespace gaia::cli {

// Two runs with each poison tell its effect from a time that just varies.
inline constexpr std::size_t kRunsToShowEffect = 4;

// "output", "files", "status", or nothing. The runs alternate between the two poisons.
std::string find_poison_effect(std::span<const MadeRun> runs);

}  // namespace gaia::cli
