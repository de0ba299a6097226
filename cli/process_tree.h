// The processes beneath this one, as /proc shows them.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

namespace gaia::cli {

// Orphans stay among them while this process is their subreaper. The `excluded` ones are left out
// with all beneath them.
std::vector<pid_t> descendants(const std::vector<pid_t>& excluded = {});

// Whether it has mapped the CUDA driver but not the shim, or the shim has no log to write to.
bool uses_driver_untraced(pid_t pid);

std::string command_of(pid_t pid);

}  // namespace gaia::cli
