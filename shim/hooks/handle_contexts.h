#pragma once

#include "cupti/activity.h"
#include "shim/hooks/call.h"

namespace gaia::shim {

inline void initialize(Attempt& call, unsigned /*flags*/) {
  if (!call.succeeded()) call.recorder().notice(trace::NoticeKind::driver_failed, call.result());
}

inline void context_create_v2(Call& call, CUcontext* context, unsigned /*flags*/, CUdevice device) {
  call.record_creation(
      trace::ContextCreate{handle_of(*context), device, trace::ContextKind::created});
}

inline void context_create_v3(Call& call, CUcontext* context, Word /*affinities*/, int /*count*/,
                              unsigned flags, CUdevice device) {
  context_create_v2(call, context, flags, device);
}

inline void context_create_v4(Call& call, CUcontext* context, Word /*parameters*/, unsigned flags,
                              CUdevice device) {
  context_create_v2(call, context, flags, device);
}

inline void video_context_create(Call& call, CUcontext* context, unsigned flags, CUdevice device,
                                 Word /*video_device*/, Word /*video_lookup*/) {
  context_create_v2(call, context, flags, device);
}

inline void green_context_create(Call& call, CUgreenCtx* context, Word /*resources*/,
                                 CUdevice device, unsigned /*flags*/) {
  call.record_creation(
      trace::ContextCreate{handle_of(*context), device, trace::ContextKind::green});
}

inline void context_from_green(Call& call, CUcontext* context, CUgreenCtx green) {
  call.record_creation(
      trace::ContextCreate{handle_of(*context), 0, trace::ContextKind::green, handle_of(green)});
}

// A context takes its kernels' handles with it, and the activity that CUPTI still holds for it.
template <class T>
CUresult destroy_context(Forward<T> forward, T argument, trace::Destroy action) {
  with_recorder([](Recorder& /*recorder*/) { cupti::flush_all(); });
  ++unload_epoch;
  return forward.observe([&] { return forward(argument); },
                         [&](Call& call) { call.record(action); });
}

inline CUresult context_destroy(Forward<CUcontext> forward, CUcontext context) {
  return destroy_context(forward, context, {trace::ObjectKind::context, handle_of(context)});
}

inline CUresult primary_context_reset(Forward<CUdevice> forward, CUdevice device) {
  return destroy_context(forward, device,
                         {trace::ObjectKind::primary_context, static_cast<trace::Handle>(device)});
}

// Only the last release destroys the context, so a release orders nothing.
inline void primary_context_release(Call& /*call*/, CUdevice /*device*/) { ++unload_epoch; }

inline void code_unload(Call& /*call*/, Word /*owner*/) { ++unload_epoch; }

inline void context_synchronize(Call& call, CUcontext context) {
  call.record(trace::Synchronize{trace::ObjectKind::context,
                                 context != nullptr ? handle_of(context) : call.context()});
}

inline void current_context_synchronize(Call& call) { context_synchronize(call, nullptr); }

inline void context_record(Call& call, CUcontext context, CUevent event) {
  call.record(trace::ContextRecord{handle_of(context), handle_of(event)});
}

inline void context_wait(Call& call, CUcontext context, CUevent event) {
  call.record(trace::ContextWait{handle_of(context), handle_of(event)});
}

inline void cache_reset(Call& call) { call.record(trace::CacheReset{}); }

}  // namespace gaia::shim
