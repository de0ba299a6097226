// Where the tool's own files are.
#pragma once

#include <filesystem>

namespace gaia::cli {

// It holds the shim and the harness.
std::filesystem::path private_folder();

}  // namespace gaia::cli
