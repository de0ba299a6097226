// Where a run came from: the tool, the files that were run, and the state of the GPUs.
#pragma once

#include <string>
#include <vector>

#include "trace/records.h"

namespace gaia::cli {

// Taken before the program starts, so every process that it lists on a GPU is someone else's.
std::vector<trace::Property> gather_provenance(const std::vector<std::string>& command);

bool driver_is_installed();

}  // namespace gaia::cli
