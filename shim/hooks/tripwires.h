// For entry points that are newer than the hook table. A runtime fetches every function that it
// knows and calls few of them, so only a call may cost the run its verdict.
#pragma once

namespace gaia::shim {

// Gives what the program should call in place of `real`, whose signature need not be known.
void* with_tripwire(void* real, const char* name, int version) noexcept;

}  // namespace gaia::shim
