// The line that is missing, in the terms of each framework.
#pragma once

#include "analysis/inference/code_roles.h"
#include "analysis/model/model.h"

namespace gaia::analysis {

struct Fixes {
  const char* wait_for_start;  // makes a side stream follow the timed one
  const char* join;            // makes the timed stream follow a side stream
  const char* synchronize;
};

// That of the code which submitted the work. A stack may lead from Python straight into a vendor's
// library, and then the latest work that shows a framework decides, or else the first.
Dialect dialect_of(const Process& process, const Symbols& symbols, OpId op);

const Fixes& fixes_in(Dialect dialect);

}  // namespace gaia::analysis
