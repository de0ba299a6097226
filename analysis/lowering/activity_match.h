// Pairs what CUPTI saw the device run with the calls that submitted it.
//
// Correlation ids rise with the submitting calls, so among work of the same kind, name and size,
// the n-th record belongs to the n-th call. The records of one graph launch share an
// id. A kernel that is left over was submitted behind the hooks' back.
#pragma once

#include <vector>

#include "analysis/model/model.h"

namespace gaia::analysis {

// Sets the process's spans, device_kernels and unmatched_kernels.
void match_activities(BigVector<trace::Activity> activities, Process& process);

}  // namespace gaia::analysis
