// For entry points that are newer than the hook table. A runtime fetches every function that it
// knows and calls few of them, so only a call may cost the run its verdict.
#pragma once

namespace gaia::shim {

// For a symbol that has no row. Gives the loaded driver's version if it has the symbol as a
// function that is newer than the table, and otherwise 0.
int version_if_newer(const char* symbol);

// Gives what the program should call in place of `real`, whose signature need not be known.
void* with_tripwire(void* real, const char* name, int version) noexcept;

}  // namespace gaia::shim
