// The ways in which a program marks a window. Each gives windows with all the work submitted
// between their marks; `excuse_foreign_work` then takes out what is not theirs.
#pragma once

#include <string>
#include <vector>

#include "analysis/inference/windows.h"

namespace gaia::analysis {

std::vector<Window> find_event_windows(const Process& process);

// The spans in which the program's own profiler collected.
std::vector<Window> find_profile_windows(const Process& process);

std::vector<Window> find_nvtx_windows(const Process& process, const Symbols& symbols,
                                      const std::vector<std::string>& globs);

}  // namespace gaia::analysis
