// The two ways in which a program fetches an entry point: cuGetProcAddress, here, and dlsym.
#pragma once

#include "shim/hooks/call.h"

namespace gaia::shim {

CUresult get_proc_address_v1(Forward<const char*, void**, int, cuuint64_t> forward,
                             const char* name, void** function, int version, cuuint64_t flags);
CUresult get_proc_address(Forward<const char*, void**, int, cuuint64_t, Word> forward,
                          const char* name, void** function, int version, cuuint64_t flags,
                          Word status);

}  // namespace gaia::shim
