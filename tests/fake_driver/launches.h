#pragma once

#include "tests/fake_driver/objects.h"

namespace fake {

// Checks a launch as the driver would, and copies its arguments.
Kernel make_kernel(const CUDA_KERNEL_NODE_PARAMS& launch);

}  // namespace fake
