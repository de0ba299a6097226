#pragma once

#include <string>
#include <vector>

#include "cli/launcher.h"

namespace gaia::cli {

// Where the shim and the harness are installed.
std::filesystem::path private_folder();
bool has_shim();

// This process's environment, with `more` and with what loads the shim. A configuration of the shim
// that this process has inherited is left out.
std::vector<std::string> traced_environment(const Variables& more);
// The same without the shim.
std::vector<std::string> plain_environment();

// As exec takes them. They point into `words`.
std::vector<char*> as_vector(std::vector<std::string>& words);

}  // namespace gaia::cli
