// The program's claim on CUPTI comes first. CUptiResult is an int, like CUresult, and 0 is success
// in both.
#pragma once

#include <cupti_activity.h>

#include "cupti/activity.h"
#include "shim/hooks/call.h"

namespace gaia::shim {

template <cupti::Claim Claim = cupti::Claim::first_api, class... Args>
CUresult hand_over(Forward<Args...> forward, Args... args) {
  with_recorder([&](Recorder& /*recorder*/) { cupti::step_aside(hook(forward.hook).name, Claim); });
  // CUPTI's own calls to the driver are not the program's.
  const Entered entered;
  return forward(args...);
}

inline CUresult note_switch(CUresult result, CUpti_ActivityKind kind, bool collecting,
                            Word subscriber = 0) {
  const bool kernels =
      kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL || kind == CUPTI_ACTIVITY_KIND_KERNEL;
  if (result == CUDA_SUCCESS && kernels) {
    with_recorder([&](Recorder& recorder) {
      recorder.write_instant(trace::ProfilerSwitch{collecting, subscriber});
    });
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

inline CUresult cupti_second_takeover(Forward<Word, Word, Word, Word> forward, Word a, Word b,
                                      Word c, Word d) {
  return hand_over<cupti::Claim::second_api>(forward, a, b, c, d);
}

template <bool Collecting>
CUresult cupti_subscriber_switch(Forward<Word, CUpti_ActivityKind, Word> forward, Word subscriber,
                                 CUpti_ActivityKind kind, Word configuration) {
  return note_switch(hand_over<cupti::Claim::second_api>(forward, subscriber, kind, configuration),
                     kind, Collecting, subscriber);
}

// It ends what the subscriber collects through the second API.
inline CUresult cupti_unsubscribe(Forward<Word> forward, Word subscriber) {
  return note_switch(forward(subscriber), CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, false, subscriber);
}

inline CUresult note_timestamp(CUresult result) {
  with_recorder([](Recorder& recorder) { recorder.write_clock_read(trace::Clock::cupti); });
  return result;
}

inline CUresult cupti_timestamp(Forward<Word> forward, Word timestamp) {
  return note_timestamp(forward(timestamp));
}

inline CUresult cupti_subscriber_timestamp(Forward<Word, Word> forward, Word subscriber,
                                           Word timestamp) {
  return note_timestamp(forward(subscriber, timestamp));
}

}  // namespace gaia::shim
