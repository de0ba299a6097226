// A program reaches a hook by one of two routes, and each route keeps its own real function: a
// linked call goes on to the next definition in the loader's order, and a fetched one to exactly
// what dlsym or cuGetProcAddress would have given.
#pragma once

#include "shim/record/hook_table.h"

namespace gaia::shim {

// Null where the library is not there.
void* next_definition(HookId id);

// Whether a loaded driver or CUPTI has the function. The shim's export must not make one seem
// present that is not: programs choose between two APIs that way.
bool is_present(HookId id);

// Gives what the program should call in place of `real`.
void* intercept_fetched(HookId id, void* real);

}  // namespace gaia::shim
