// Picks the command, and parts our words from the program's.
#pragma once

namespace gaia::cli {

// Gives the exit code.
int run_command_line(int argc, char** argv);

}  // namespace gaia::cli
