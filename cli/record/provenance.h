// Where a run came from: the tool, the files that were run, and the state of the GPUs.
#pragma once

#include <string>
#include <vector>

#include "trace/records.h"

namespace gaia::cli {

// Taken before the program starts, so every process that it lists on a GPU is someone else's.
std::vector<trace::Property> gather_provenance(const std::vector<std::string>& command);

// The same for these files, of which none need be a program.
std::vector<trace::Property> gather_file_provenance(const std::vector<std::string>& files);

// Empty for a file that is too large or cannot be read.
std::string sha256_of_file(const std::string& path);
std::string sha256_of_text(const std::string& text);

bool driver_is_installed();

}  // namespace gaia::cli
