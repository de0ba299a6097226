#include "tests/fake_driver/capture.h"
#include "tests/fake_driver/contexts.h"
#include "tests/fake_driver/device.h"
#include "tests/fake_driver/handles.h"
#include "tests/fake_driver/streams.h"

using namespace fake;

namespace {

void require_not_captured(CUevent event) {
  require(checked(event).capture.graph == nullptr, CUDA_ERROR_CAPTURED_EVENT);
}

std::uint64_t timestamp_of(CUevent event) {
  require_not_captured(event);
  require((event->flags & CU_EVENT_DISABLE_TIMING) == 0 && event->recorded_ns.has_value(),
          CUDA_ERROR_INVALID_HANDLE);
  return event->recorded_ns.value_or(0);
}

}  // namespace

CUresult cuEventCreate(CUevent* event, unsigned flags) {
  return entry_point([&] {
    *event = create(CUevent_st{
        .context = &current_context(), .flags = flags, .recorded_ns = {}, .capture = {}});
  });
}

CUresult cuEventDestroy_v2(CUevent event) { return destroy(event); }

CUresult cuEventRecordWithFlags(CUevent event, CUstream stream, unsigned flags) {
  return entry_point([&] {
    ++tally.records;
    const CUstream_st& source = resolve(stream);
    require(checked(event).context == source.context, CUDA_ERROR_INVALID_HANDLE);
    const bool capturing = source.capture.graph != nullptr;
    const bool external = (flags & CU_EVENT_RECORD_EXTERNAL) != 0;
    require(capturing || !external, CUDA_ERROR_ILLEGAL_STATE);
    if (capturing && !external) {
      event->capture = source.capture;
    } else {
      event->capture = {};
      submit(stream, EventRecord{event});
    }
  });
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  return cuEventRecordWithFlags(event, stream, CU_EVENT_RECORD_DEFAULT);
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
  return entry_point([&] {
    ++tally.waits;
    const CapturePoint& point = checked(event).capture;
    if ((flags & CU_EVENT_WAIT_EXTERNAL) != 0) {
      submit(stream, EventWait{event});
    } else if (point.graph != nullptr) {
      join_capture(resolve(stream), point);
    } else {
      require(resolve(stream).capture.graph == nullptr || !event->recorded_ns.has_value(),
              CUDA_ERROR_STREAM_CAPTURE_ISOLATION);
    }
  });
}

CUresult cuCtxRecordEvent(CUcontext context, CUevent event) {
  return entry_point([&] {
    require(checked(event).context == &checked(context), CUDA_ERROR_INVALID_HANDLE);
    submit(context->legacy_stream, EventRecord{event});
  });
}

CUresult cuCtxWaitEvent(CUcontext context, CUevent event) {
  return entry_point([&] {
    checked(context);
    require_not_captured(event);
  });
}

CUresult cuEventSynchronize(CUevent event) {
  return entry_point([&] {
    ++tally.host_syncs;
    require_not_captured(event);
  });
}

CUresult cuEventQuery(CUevent event) {
  return entry_point([&] {
    require_not_captured(event);
    require_ready();
  });
}

CUresult cuEventElapsedTime_v2(float* milliseconds, CUevent start, CUevent stop) {
  return entry_point([&] {
    require_ready();
    const auto nanoseconds = static_cast<std::int64_t>(timestamp_of(stop) - timestamp_of(start));
    *milliseconds = static_cast<float>(nanoseconds) / 1e6F;
  });
}

CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent stop) {
  return cuEventElapsedTime_v2(milliseconds, start, stop);
}
