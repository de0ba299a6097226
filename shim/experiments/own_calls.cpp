#include "shim/experiments/own_calls.h"

#include "shim/os/driver.h"

namespace gaia::shim {
namespace {

constinit DriverFunction<CUcontext*> current_context("cuCtxGetCurrent");
constinit DriverFunction<CUcontext> push_context("cuCtxPushCurrent_v2");
constinit DriverFunction<CUcontext*> pop_context("cuCtxPopCurrent_v2");
constinit DriverFunction<> context_synchronize("cuCtxSynchronize");
constinit DriverFunction<CUevent*, unsigned> event_create("cuEventCreate");
constinit DriverFunction<CUevent> event_destroy("cuEventDestroy_v2");
constinit DriverFunction<CUevent, CUstream> event_record("cuEventRecord");
constinit DriverFunction<float*, CUevent, CUevent> elapsed_time("cuEventElapsedTime");
constinit DriverFunction<CUstream, CUevent, unsigned> stream_wait("cuStreamWaitEvent");
constinit DriverFunction<CUstream, CUstreamCaptureStatus*> is_capturing("cuStreamIsCapturing");

}  // namespace

OwnCalls::OwnCalls(Recorder& recorder, Purpose purpose, trace::StackId stack)
    : recorder_(recorder), purpose_(purpose), stack_(stack) {
  CUcontext context = nullptr;
  current_context(&context);
  context_ = handle_of(context);
}

CUresult OwnCalls::make(const char* api, auto&& invoke, auto&& action) {
  header_ = {};
  recorder_.begin_call(header_);
  const CUresult result = invoke();
  const std::int64_t now = recorder_.clock.now_ns();
  recorder_.cpu.leave(now);
  header_.span = recorder_.process.next_exit() - header_.entry;
  header_.duration_ns = static_cast<std::uint64_t>(now - header_.time_ns);
  header_.context = context_;
  header_.api = recorder_.text(api);
  header_.stack = stack_;
  if (result == CUDA_SUCCESS) {
    annotate(action());
    if (purpose_ == Purpose::fence) annotate(trace::Fence{});
  }
  return result;
}

CUresult OwnCalls::create_event(CUevent& event) {
  const unsigned flags = purpose_ == Purpose::fence ? CU_EVENT_DISABLE_TIMING : CU_EVENT_DEFAULT;
  return make(
      "cuEventCreate", [&] { return event_create(&event, flags); },
      [&] {
        return trace::EventCreate{handle_of(event), flags};
      });
}

CUresult OwnCalls::destroy_event(CUevent event) {
  return make(
      "cuEventDestroy", [&] { return event_destroy(event); },
      [&] {
        return trace::Destroy{trace::ObjectKind::event, handle_of(event)};
      });
}

CUresult OwnCalls::record(CUevent event, trace::Handle stream) {
  return make(
      "cuEventRecord", [&] { return event_record(event, object_of<CUstream>(stream)); },
      [&] {
        return trace::EventRecord{stream, handle_of(event)};
      });
}

CUresult OwnCalls::wait(trace::Handle stream, CUevent event) {
  return make(
      "cuStreamWaitEvent", [&] { return stream_wait(object_of<CUstream>(stream), event, 0); },
      [&] {
        return trace::EventWait{stream, handle_of(event)};
      });
}

CUresult OwnCalls::synchronize(trace::Handle context) {
  const auto invoke = [&] {
    if (context == context_) return context_synchronize();
    CUresult result = push_context(object_of<CUcontext>(context));
    if (result != CUDA_SUCCESS) return result;
    result = context_synchronize();
    CUcontext pushed = nullptr;
    pop_context(&pushed);
    return result;
  };
  return make("cuCtxSynchronize", invoke, [&] {
    return trace::Synchronize{trace::ObjectKind::context, context};
  });
}

CUresult OwnCalls::read_elapsed_time(CUevent start, CUevent stop, float& milliseconds) {
  return make(
      "cuEventElapsedTime", [&] { return elapsed_time(&milliseconds, start, stop); },
      [&] {
        return trace::ElapsedTime{handle_of(start), handle_of(stop), milliseconds};
      });
}

bool may_be_capturing(trace::Handle stream) {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  return is_capturing(object_of<CUstream>(stream), &status) != CUDA_SUCCESS ||
         status != CU_STREAM_CAPTURE_STATUS_NONE;
}

}  // namespace gaia::shim
