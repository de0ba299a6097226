// What the shim does when the driver starts, and when threads begin.
#pragma once

#include "shim/record/recorder.h"

namespace gaia::shim {

// Called after each successful driver call until it has run once.
void on_driver_start(Recorder& recorder);

}  // namespace gaia::shim
