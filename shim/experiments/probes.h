// Finds the calls at which the plan wants memory stirred or rewound. Both change the program's
// data, in stream order, and the host waits only at the marks of a host clock.
#pragma once

#include "shim/record/recorder.h"

namespace gaia::shim::probes {

void before_work(Recorder& recorder, trace::Handle stream);
void before_record(Recorder& recorder, trace::Handle stream);
void at_host_mark(Recorder& recorder);

void after(Recorder& recorder, const trace::CallHeader& call, const trace::EventRecord& record);
void after(Recorder& recorder, const trace::CallHeader& call, const trace::Allocate& allocation);
void after(Recorder& recorder, const trace::CallHeader& call, const trace::Free& release);

}  // namespace gaia::shim::probes
