#pragma once

#include <bit>
#include <span>
#include <tuple>
#include <utility>

#include "cupti/activity.h"
#include "shim/experiments/untimed_run.h"
#include "shim/hooks/call.h"

namespace gaia::shim {

inline constinit DriverFunction<CUstream, CUstreamAttrID, CUstreamAttrValue*> stream_attribute(
    "cuStreamGetAttribute");

inline std::uint64_t persisting_bytes(const CUaccessPolicyWindow& window) {
  const bool persists = (window.hitProp == CU_ACCESS_PROPERTY_PERSISTING && window.hitRatio > 0) ||
                        window.missProp == CU_ACCESS_PROPERTY_PERSISTING;
  return persists ? window.num_bytes : 0;
}

inline void stream_create_with_priority(Call& call, CUstream* stream, unsigned flags,
                                        int priority) {
  const std::uint32_t id = cupti::stream_id(*stream);
  call.record_creation(
      trace::StreamCreate{handle_of(*stream), (flags & CU_STREAM_NON_BLOCKING) != 0, priority, id});
}

inline void stream_create(Call& call, CUstream* stream, unsigned flags) {
  stream_create_with_priority(call, stream, flags, 0);
}

inline void green_stream_create(Call& call, CUstream* stream, CUgreenCtx context, unsigned flags,
                                int priority) {
  call.set_context(handle_of(context));
  stream_create_with_priority(call, stream, flags, priority);
}

inline void stream_destroy(Call& call, CUstream stream) {
  call.record(trace::Destroy{trace::ObjectKind::stream, handle_of(stream)});
}

inline void stream_synchronize(Call& call, CUstream stream) {
  call.record(trace::Synchronize{trace::ObjectKind::stream, call.stream(stream)});
}

inline void stream_query(Call& call, CUstream stream) {
  call.record(trace::Synchronize{trace::ObjectKind::stream, call.stream(stream),
                                 !call.recorder().found_pending});
}

inline void stream_wait_event(Call& call, CUstream stream, CUevent event, unsigned flags) {
  call.record(trace::EventWait{call.stream(stream), handle_of(event),
                               (flags & CU_EVENT_WAIT_EXTERNAL) != 0});
}

inline void stream_set_attribute(Call& call, CUstream stream, CUstreamAttrID attribute,
                                 const CUstreamAttrValue* value) {
  if (attribute != CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW) return;
  const CUaccessPolicyWindow& window = value->accessPolicyWindow;
  call.record(trace::CachePolicy{call.stream(stream), handle_of(window.base_ptr),
                                 persisting_bytes(window)});
}

inline void stream_copy_attributes(Call& call, CUstream to, CUstream /*from*/) {
  CUstreamAttrValue value{};
  if (stream_attribute(to, CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW, &value) == CUDA_SUCCESS) {
    stream_set_attribute(call, to, CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW, &value);
  }
}

template <class Value>
void value_write(Call& call, CUstream stream, CUdeviceptr address, Value value,
                 unsigned /*flags*/) {
  call.record(trace::ValueWrite{call.stream(stream), address, value});
}

template <class Value>
void value_wait(Call& call, CUstream stream, CUdeviceptr address, Value value, unsigned flags) {
  static_assert(CU_STREAM_WAIT_VALUE_NOR == static_cast<int>(trace::Comparison::nor));
  call.record(trace::ValueWait{call.stream(stream), address, value,
                               static_cast<trace::Comparison>(flags & 3), sizeof(Value) == 8});
}

inline void value_batch(Call& call, CUstream stream, unsigned count,
                        CUstreamBatchMemOpParams* operations, unsigned /*flags*/) {
  constexpr int kAtomicReduction = 8;  // older headers lack it
  for (const CUstreamBatchMemOpParams& operation : std::span(operations, count)) {
    const auto& wait = operation.waitValue;
    const auto& write = operation.writeValue;
    switch (std::bit_cast<int>(operation.operation)) {
      case CU_STREAM_MEM_OP_WAIT_VALUE_32:
        value_wait(call, stream, wait.address, wait.value, wait.flags);
        break;
      case CU_STREAM_MEM_OP_WAIT_VALUE_64:
        value_wait(call, stream, wait.address, wait.value64, wait.flags);
        break;
      case CU_STREAM_MEM_OP_WRITE_VALUE_32:
        value_write(call, stream, write.address, write.value, write.flags);
        break;
      case CU_STREAM_MEM_OP_WRITE_VALUE_64:
        value_write(call, stream, write.address, write.value64, write.flags);
        break;
      case CU_STREAM_MEM_OP_BARRIER:
      case CU_STREAM_MEM_OP_FLUSH_REMOTE_WRITES:
      case kAtomicReduction:
        call.record(trace::StreamStep{call.stream(stream)});
        break;
      default:  // A newer driver's, which may well wait.
        call.record(trace::ExternalWait{call.stream(stream)});
    }
  }
}

// For entry points of which only the stream matters. It is argument number `Position`, and no
// argument follows it but in registers.
template <class Action, std::size_t Position,
          class = std::make_index_sequence<std::max<std::size_t>(Position + 1, 6)>>
struct OnStream;

template <class Action, std::size_t Position, std::size_t... Index>
struct OnStream<Action, Position, std::index_sequence<Index...>> {
  static void describe(Call& call,
                       std::conditional_t<Index == Position, CUstream, Word>... arguments) {
    call.record(Action{call.stream(std::get<Position>(std::tuple{arguments...}))});
  }
};

template <std::size_t Position>
constexpr auto& work_on_stream = OnStream<trace::OtherWork, Position>::describe;
template <std::size_t Position>
constexpr auto& step_on_stream = OnStream<trace::StreamStep, Position>::describe;
template <std::size_t Position>
constexpr auto& external_wait_on_stream = OnStream<trace::ExternalWait, Position>::describe;

inline void event_create(Call& call, CUevent* event, unsigned flags) {
  call.record_creation(
      trace::EventCreate{handle_of(*event), flags, (flags & CU_EVENT_INTERPROCESS) != 0});
}

inline void event_import(Call& call, CUevent* event, CUipcEventHandle /*exported*/) {
  event_create(call, event, CU_EVENT_INTERPROCESS | CU_EVENT_DISABLE_TIMING);
}

inline void event_from_egl(Call& call, CUevent* event, Word /*fence*/, unsigned flags) {
  call.record_creation(
      trace::EventCreate{handle_of(*event), flags | CU_EVENT_DISABLE_TIMING, true});
}

inline void event_destroy(Call& call, CUevent event) {
  call.record(trace::Destroy{trace::ObjectKind::event, handle_of(event)});
}

inline void event_record_with_flags(Call& call, CUevent event, CUstream stream, unsigned flags) {
  call.record(trace::EventRecord{call.stream(stream), handle_of(event),
                                 (flags & CU_EVENT_RECORD_EXTERNAL) != 0});
}

inline void event_record(Call& call, CUevent event, CUstream stream) {
  event_record_with_flags(call, event, stream, 0);
}

inline void event_synchronize(Call& call, CUevent event) {
  call.record(trace::Synchronize{trace::ObjectKind::event, handle_of(event)});
}

inline void event_query(Call& call, CUevent event) {
  call.record(trace::Synchronize{trace::ObjectKind::event, handle_of(event),
                                 !call.recorder().found_pending});
}

inline void elapsed_time(Attempt& call, float* milliseconds, CUevent start, CUevent stop) {
  Recorder& recorder = call.recorder();
  if (call.succeeded()) {
    if (!plan().replays.empty()) replay_elapsed_time(recorder, call.header(), *milliseconds);
    return call.record(trace::ElapsedTime{handle_of(start), handle_of(stop), *milliseconds});
  }
  // A program may poll with this call, so only the first failure of a row is kept.
  if (recorder.process.latest_cuda_call != recorder.last_unready_query)
    recorder.unready_pairs.clear();
  if (!recorder.unready_pairs.emplace(handle_of(start), handle_of(stop)).second) return;
  call.record(trace::ElapsedTime{handle_of(start), handle_of(stop)});
  recorder.last_unready_query = call.header().entry;
}

}  // namespace gaia::shim
