// The functions with which `gate`'s harness times a call. The events are the shim's own and their
// time goes only into the trace, so nothing in the candidate's interpreter has a say in it.
#include <mutex>

#include "shim/experiments/device_fences.h"
#include "shim/experiments/own_calls.h"
#include "shim/os/driver.h"
#include "shim/os/libc_function.h"
#include "shim/record/plan.h"

namespace gaia::shim {
namespace {

using Role = trace::GateMark::Role;

struct Timer {
  std::mutex mutex;
  CUevent start = nullptr;
  CUevent stop = nullptr;
  trace::Handle stream = 0;  // 0 between windows
  bool is_fenced = false;
};

int with_timer(auto&& work) {
  CUresult result = CUDA_ERROR_NOT_INITIALIZED;
  with_recorder([&](Recorder& recorder) {
    Timer& timer = process_local<Timer>();
    const std::lock_guard lock(timer.mutex);
    OwnCalls calls(recorder, OwnCalls::Purpose::timer, recorder.stacks.capture(recorder));
    result = work(recorder, timer, calls);
  });
  return result;
}

CUresult refuse_misplaced(Recorder& recorder) {
  recorder.write_instant(trace::GateMark{Role::misplaced});
  return CUDA_ERROR_ILLEGAL_STATE;
}

}  // namespace

GAIA_EXPORT int log_to(const char* folder) asm("gaia_trace_log_to");
int log_to(const char* folder) {
  return start_logging(folder) ? CUDA_SUCCESS : CUDA_ERROR_ILLEGAL_STATE;
}

// `kind` is 0 for a drained and fenced window, and 1 for one behind a backlog.
GAIA_EXPORT int window_begin(CUstream stream, int kind) asm("gaia_trace_window_begin");
int window_begin(CUstream stream, int kind) {
  return with_timer([&](Recorder& recorder, Timer& timer, OwnCalls& calls) {
    if (timer.stream != 0) return refuse_misplaced(recorder);
    for (CUevent* const event : {&timer.start, &timer.stop}) {
      const CUresult result = *event == nullptr ? calls.create_event(*event) : CUDA_SUCCESS;
      if (result != CUDA_SUCCESS) return result;
    }
    const trace::Handle target = stream != nullptr ? handle_of(stream) : trace::kLegacyStream;
    if (const CUresult result = calls.record(timer.start, target); result != CUDA_SUCCESS) {
      return result;
    }
    timer.stream = target;
    timer.is_fenced = kind == 0;
    calls.annotate(trace::GateMark{timer.is_fenced ? Role::drained_start : Role::backlog_start});
    if (timer.is_fenced) device_fences::open_gate_window(recorder, target, timer.start);
    fencing = timer.is_fenced;
    return CUDA_SUCCESS;
  });
}

GAIA_EXPORT int window_end() asm("gaia_trace_window_end");
int window_end() {
  return with_timer([](Recorder& recorder, Timer& timer, OwnCalls& calls) {
    if (timer.stream == 0) return refuse_misplaced(recorder);
    if (timer.is_fenced) device_fences::close_gate_window(recorder, timer.stream);
    fencing = false;
    return calls.record(timer.stop, std::exchange(timer.stream, 0));
  });
}

GAIA_EXPORT int window_read() asm("gaia_trace_window_read");
int window_read() {
  return with_timer([](Recorder& recorder, Timer& timer, OwnCalls& calls) {
    if (timer.stream != 0 || timer.stop == nullptr) return refuse_misplaced(recorder);
    return calls.read_elapsed_time(timer.start, timer.stop);
  });
}

}  // namespace gaia::shim
