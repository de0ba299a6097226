// The functions with which `gate`'s harness times a call. The events are the shim's own and their
// time goes straight into the trace, so nothing in the candidate's interpreter has a say in it.
#include <array>
#include <mutex>

#include "shim/experiments/device_fences.h"
#include "shim/experiments/own_calls.h"
#include "shim/os/driver.h"
#include "shim/os/libc_function.h"
#include "shim/record/plan.h"

namespace gaia::shim {
namespace {

using Role = trace::GateMark::Role;

struct Marks {
  CUevent start = nullptr;
  CUevent stop = nullptr;
};

struct Timer {
  std::mutex mutex;
  std::array<Marks, 2> marks;  // a lead-in's, and those of the window that follows at once
  std::size_t unread = 0;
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

// `kind` is a GateMark's role.
GAIA_EXPORT int window_begin(CUstream stream, int kind) asm("gaia_trace_window_begin");
int window_begin(CUstream stream, int kind) {
  return with_timer([&](Recorder& recorder, Timer& timer, OwnCalls& calls) {
    if (timer.stream != 0 || timer.unread == timer.marks.size()) return refuse_misplaced(recorder);
    for (Marks& marks : timer.marks) {
      for (CUevent* const event : {&marks.start, &marks.stop}) {
        const CUresult result = *event == nullptr ? calls.create_event(*event) : CUDA_SUCCESS;
        if (result != CUDA_SUCCESS) return result;
      }
    }
    auto* const start = timer.marks.at(timer.unread).start;
    const trace::Handle target = stream != nullptr ? handle_of(stream) : trace::kLegacyStream;
    if (const CUresult result = calls.record(start, target); result != CUDA_SUCCESS) return result;
    const auto role = static_cast<Role>(kind);
    timer.stream = target;
    timer.is_fenced = role != Role::backlog_start;
    calls.annotate(trace::GateMark{role});
    if (timer.is_fenced) device_fences::open_gate_window(recorder, target, start);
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
    return calls.record(timer.marks.at(timer.unread++).stop, std::exchange(timer.stream, 0));
  });
}

GAIA_EXPORT int windows_branched() asm("gaia_trace_windows_branched");
int windows_branched() {
  bool has_branched = true;
  with_recorder([&](Recorder& /*recorder*/) { has_branched = device_fences::has_branched(); });
  return static_cast<int>(has_branched);
}

// Puts the times of the finished windows into the trace. The caller gets the last, to steer by.
GAIA_EXPORT int window_read(float* milliseconds) asm("gaia_trace_window_read");
int window_read(float* milliseconds) {
  return with_timer([&](Recorder& recorder, Timer& timer, OwnCalls& calls) {
    if (timer.stream != 0 || timer.unread == 0) return refuse_misplaced(recorder);
    for (const Marks& marks : std::span(timer.marks).first(std::exchange(timer.unread, 0))) {
      const CUresult result = calls.read_elapsed_time(marks.start, marks.stop, *milliseconds);
      if (result != CUDA_SUCCESS) return result;
    }
    return CUDA_SUCCESS;
  });
}

}  // namespace gaia::shim
