#include "shim/hooks/call.h"

#include <algorithm>

#include "shim/hooks/lifecycle.h"

namespace gaia::shim {
namespace {

constinit DriverFunction<CUcontext*> current_context("cuCtxGetCurrent");
constinit DriverFunction<CUdevice*> current_device("cuCtxGetDevice");

}  // namespace

trace::Handle Call::stream(CUstream handle) const {
  if (handle != nullptr) return handle_of(handle);
  return hook(hook_).per_thread ? trace::kPerThreadStream : trace::kLegacyStream;
}

trace::Handle Call::context() {
  if (!prepared_) prepare_header();
  return header_.context;
}

void Call::set_context(trace::Handle context) {
  if (!prepared_) prepare_header();
  header_.context = context;
}

void Call::fence_ahead(CUstream target) {
  const Uncancellable uncancellable;
  switch (hook(hook_).role) {
    case HookRole::work:
      probes::before_work(recorder_, stream(target));
      return device_fences::before_work(recorder_, stream(target));
    case HookRole::event_record:
      probes::before_record(recorder_, stream(target));
      return device_fences::before_record(recorder_, stream(target));
    case HookRole::stream_destroy:
      return device_fences::before_stream_destroy(recorder_, stream(target));
    case HookRole::none:
      return;
  }
}

void Call::stamp_exit(CUresult result) {
  Process& process = recorder_.process;
  header_.span = process.next_exit() - header_.entry;
  const std::int64_t now = recorder_.clock.now_ns();
  header_.duration_ns = static_cast<std::uint64_t>(now - header_.time_ns);
  header_.result = result;
  recorder_.cpu.leave(now);
  if (result == CUDA_SUCCESS && !process.driver_started.load(std::memory_order_relaxed)) {
    on_driver_start(recorder_);
  }
  if (result == CUDA_ERROR_NOT_READY) recorder_.found_pending = true;
}

void Call::prepare_header() {
  prepared_ = true;
  recorder_.found_pending = false;
  recorder_.process.latest_cuda_call.store(header_.entry, std::memory_order_relaxed);
  recorder_.flush_held_reads();
  header_.cpu_ns = recorder_.cpu.take();
  header_.stack = recorder_.stacks.capture(recorder_);

  trace::TextId& api = recorder_.api_names[static_cast<std::size_t>(hook_)];
  if (api == trace::TextId::none) api = recorder_.text(hook(hook_).name);
  header_.api = api;

  CUcontext context = nullptr;
  if (current_context(&context) != CUDA_SUCCESS || context == nullptr) return;
  header_.context = handle_of(context);
  if (std::ranges::find(recorder_.known_contexts, header_.context) ==
      recorder_.known_contexts.end()) {
    // The runtime gets primary contexts by private calls. The analysis ignores this record for a
    // context whose creation it has seen.
    recorder_.known_contexts.push_back(header_.context);
    CUdevice device = 0;
    current_device(&device);
    trace::CallHeader header = header_;
    header.result = CUDA_SUCCESS;
    header.cpu_ns = 0;
    recorder_.write_call(
        header, trace::ContextCreate{header_.context, device, trace::ContextKind::primary});
  }
}

}  // namespace gaia::shim
