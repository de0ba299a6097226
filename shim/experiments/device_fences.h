// Fences for event windows. Each stream that carries a window's own work waits for the start mark,
// and the stop mark waits for them all. The host never waits: that would expose launch latency, and
// hang a harness that holds its stream until the window is queued.
//
// A wait that the program has made itself is not made again, so an honest window gets no call more.
#pragma once

#include <cuda.h>

#include "shim/record/recorder.h"

namespace gaia::shim {

// A stream or an event. The default streams are named alike in each context and thread.
struct Place {
  trace::Handle handle = 0;
  trace::Handle context = 0;
  std::uint32_t thread = 0;

  static Place of_stream(trace::Handle stream, trace::Handle context, const Recorder& recorder) {
    return {stream, stream <= trace::kPerThreadStream ? context : 0,
            stream == trace::kPerThreadStream ? recorder.thread : 0};
  }
  bool operator==(const Place&) const = default;
};

namespace device_fences {

// Ahead of the program's call.
void before_work(Recorder& recorder, trace::Handle stream);
void before_record(Recorder& recorder, trace::Handle stream);
void before_stream_destroy(Recorder& recorder, trace::Handle stream);

// Once it has succeeded.
void after_work(Recorder& recorder, const trace::CallHeader& call, trace::Handle stream);
void after(Recorder& recorder, const trace::CallHeader& call, const trace::EventRecord& record);
void after(Recorder& recorder, const trace::CallHeader& call, const trace::EventWait& wait);
void after(Recorder& recorder, const trace::CallHeader& call, const trace::Destroy& destroy);
void after(Recorder& recorder, const trace::CallHeader& call, const trace::GraphLaunch& launch);

// Whether a fenced window has held a graph, or work on another stream than its own.
bool has_branched();

// `gate` marks its windows itself, and all work between the marks is theirs.
void open_gate_window(Recorder& recorder, trace::Handle stream, CUevent start);
void close_gate_window(Recorder& recorder, trace::Handle stream);

}  // namespace device_fences
}  // namespace gaia::shim
