// What this process was started with, and a program must start with too.
#pragma once

namespace gaia::cli {

// Call it first. From then on a file that outgrows RLIMIT_FSIZE gives an error and no signal, exit
// statuses can be collected, and no file gets the number of a closed standard stream.
void set_inherited_state_aside();

// For a child, just before it execs.
void restore_inherited_state();

}  // namespace gaia::cli
