// CUPTI serves one client, and the program's claim comes first. CUptiResult is an int, like
// CUresult, and 0 is success in both.
#pragma once

#include <cupti_activity.h>

#include "cupti/activity.h"
#include "shim/hooks/call.h"

namespace gaia::shim {

template <class... Args>
CUresult hand_over(Forward<Args...> forward, Args... args) {
  with_recorder([&](Recorder& /*recorder*/) { cupti::step_aside(hook(forward.hook).name); });
  // CUPTI's own calls to the driver are not the program's.
  const Entered entered;
  return forward(args...);
}

inline CUresult note_switch(CUresult result, CUpti_ActivityKind kind, bool collecting) {
  const bool kernels =
      kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL || kind == CUPTI_ACTIVITY_KIND_KERNEL;
  if (result == CUDA_SUCCESS && kernels) {
    with_recorder(
        [&](Recorder& recorder) { recorder.write_instant(trace::ProfilerSwitch{collecting}); });
  }
  return result;
}

inline CUresult cupti_takeover(Forward<Word, Word, Word, Word> forward, Word a, Word b, Word c,
                               Word d) {
  return hand_over(forward, a, b, c, d);
}

template <bool Collecting>
CUresult cupti_switch(Forward<CUpti_ActivityKind> forward, CUpti_ActivityKind kind) {
  return note_switch(hand_over(forward, kind), kind, Collecting);
}

template <bool Collecting>
CUresult cupti_switch_in_context(Forward<CUcontext, CUpti_ActivityKind> forward, CUcontext context,
                                 CUpti_ActivityKind kind) {
  return note_switch(hand_over(forward, context, kind), kind, Collecting);
}

inline CUresult cupti_finalize(Forward<> forward) {
  return note_switch(hand_over(forward), CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, false);
}

inline CUresult cupti_timestamp(Forward<Word> forward, Word timestamp) {
  const CUresult result = forward(timestamp);
  with_recorder([](Recorder& recorder) { recorder.write_clock_read(trace::Clock::cupti); });
  return result;
}

}  // namespace gaia::shim
