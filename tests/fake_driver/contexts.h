#pragma once

#include "tests/fake_driver/objects.h"

namespace fake {

CUctx_st& current_context();

}  // namespace fake
