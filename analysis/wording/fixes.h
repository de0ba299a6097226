// The line that is missing, in the terms of each framework.
#pragma once

#include "analysis/inference/code_roles.h"

namespace gaia::analysis {

struct Fixes {
  const char* wait_for_start;  // makes a side stream follow the timed one
  const char* join;            // makes the timed stream follow a side stream
  const char* synchronize;
};

const Fixes& fixes_in(Dialect dialect);

}  // namespace gaia::analysis
