// The calls that the shim makes to order a program's work or to time it. They are recorded like the
// program's own, so the analysis sees whether they did what they were meant to.
#pragma once

#include <cuda.h>

#include "shim/record/recorder.h"

namespace gaia::shim {

class OwnCalls {
 public:
  enum class Purpose : std::uint8_t { fence, timer };

  OwnCalls(Recorder& recorder, Purpose purpose, trace::StackId stack = trace::StackId::none);

  [[nodiscard]] trace::Handle context() const { return context_; }

  // Streams are as the trace has them: never 0.
  CUresult create_event(CUevent& event);
  CUresult destroy_event(CUevent event);
  CUresult record(CUevent event, trace::Handle stream);
  CUresult wait(trace::Handle stream, CUevent event);
  CUresult synchronize(trace::Handle context);
  CUresult read_elapsed_time(CUevent start, CUevent stop, float& milliseconds);

  // Says something more of the latest call.
  void annotate(const auto& action) { recorder_.write_call(header_, action); }

 private:
  CUresult make(const char* api, auto&& invoke, auto&& action);

  Recorder& recorder_;
  Purpose purpose_;
  trace::StackId stack_;
  trace::Handle context_ = 0;
  trace::CallHeader header_;
};

// Also true where the driver will not say, as for the legacy stream during another's capture.
bool may_be_capturing(trace::Handle stream);

}  // namespace gaia::shim
