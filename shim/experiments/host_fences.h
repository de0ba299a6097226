// Fences for windows that the host times: it waits for the device before each mark.
#pragma once

#include "shim/record/recorder.h"

namespace gaia::shim::host_fences {

// Gives whether the calling stack is a mark's, and the host has waited.
bool before_mark(Recorder& recorder);

void after_work(const trace::CallHeader& call);
void after(const trace::Synchronize& sync);
void after(const trace::Destroy& destroy);
void after(const trace::CaptureBegin& begin);
void after(const trace::CaptureEnd& end);

}  // namespace gaia::shim::host_fences
