#pragma once

#include <string>
#include <vector>

#include "cli/record/installation.h"
#include "cli/record/launcher.h"

namespace gaia::cli {

bool has_shim();

// This process's environment, with `more` and with what loads the shim. A configuration of the shim
// that this process has inherited is left out.
std::vector<std::string> traced_environment(const Variables& more);
// The same without the shim.
std::vector<std::string> plain_environment();

}  // namespace gaia::cli
