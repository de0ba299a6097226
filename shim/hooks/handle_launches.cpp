#include "shim/hooks/handle_launches.h"

#include <cstring>
#include <memory>
#include <new>
#include <span>

#include "shim/experiments/own_calls.h"
#include "shim/hooks/handle_streams.h"

namespace gaia::shim {
namespace {

constinit std::atomic<std::uint64_t> host_function_tokens{0};

void describe_attribute(const CUlaunchAttribute& attribute, trace::Launch& launch) {
  std::uint32_t value = 0;
  switch (attribute.id) {
    case CU_LAUNCH_ATTRIBUTE_IGNORE:
      return;
    case CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW:
      launch.persisting_bytes = persisting_bytes(attribute.value.accessPolicyWindow);
      break;
    case CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT:
      launch.early_events.push_back(handle_of(attribute.value.programmaticEvent.event));
      break;
    case CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT:
      launch.early_events.push_back(handle_of(attribute.value.launchCompletionEvent.event));
      break;
    default:
      std::memcpy(&value, &attribute.value, sizeof value);
  }
  launch.attributes.push_back({static_cast<std::uint32_t>(attribute.id), value});
}

// When a host function runs, the host learns that the stream has reached it: frameworks such as
// XLA wait for the device in no other way.
template <class Function>
struct Deferred {
  Function function;
  void* data;
  std::uint64_t token;
};

template <class... Leading>
void run_deferred(Leading... leading, void* erased) {
  using Function = void (*)(Leading..., void*);
  const Deferred<Function> deferred =
      *std::unique_ptr<Deferred<Function>>(static_cast<Deferred<Function>*>(erased));
  with_recorder(
      [&](Recorder& recorder) { recorder.write_instant(trace::HostFunctionRan{deferred.token}); });
  deferred.function(leading..., deferred.data);
}

// `submit` makes the real call with a function and its data.
template <class Function>
CUresult submit_host_function(const auto& forward, CUstream stream, Function function, void* data,
                              Function wrapper, auto&& submit) {
  // A graph may run its host node many times, or never, and the program may read the node back.
  const bool per_thread = stream == nullptr && hook(forward.hook).per_thread;
  const bool wrap = function != nullptr && driver_started() &&
                    !may_be_capturing(per_thread ? trace::kPerThreadStream : handle_of(stream));
  const std::uint64_t token = wrap ? ++host_function_tokens : 0;
  auto* const deferred =
      wrap ? new (std::nothrow) Deferred<Function>{function, data, token} : nullptr;
  const CUresult result = forward.observe(
      [&] { return deferred != nullptr ? submit(wrapper, deferred) : submit(function, data); },
      [&](Call& call) {
        call.record(trace::HostFunction{call.stream(stream), token});
      },
      stream);
  if (result != CUDA_SUCCESS) delete deferred;
  return result;
}

}  // namespace

void launch_kernel_ex(Attempt& call, const CUlaunchConfig* config, CUfunction function,
                      void** parameters, void** extra) {
  if (config == nullptr) return;
  Recorder& recorder = call.recorder();
  trace::Launch& launch = recorder.launch;
  launch.stream = call.stream(config->hStream);
  launch.kernel = trace::TextId::none;
  launch.grid = {config->gridDimX, config->gridDimY, config->gridDimZ};
  launch.block = {config->blockDimX, config->blockDimY, config->blockDimZ};
  launch.shared_bytes = config->sharedMemBytes;
  launch.pointers.clear();
  launch.attributes.clear();
  launch.early_events.clear();
  launch.persisting_bytes = 0;
  launch.arguments = 0;
  if (call.succeeded()) {
    recorder.kernels.describe(function, parameters, extra, recorder, launch);
    for (const CUlaunchAttribute& attribute : std::span(config->attrs, config->numAttrs)) {
      describe_attribute(attribute, launch);
    }
  } else if (call.result() != CUDA_ERROR_INVALID_HANDLE) {
    // The driver has not vouched for the arguments, so only the name is read.
    recorder.kernels.describe(function, nullptr, nullptr, recorder, launch);
  }
  call.record(launch);
}

void launch_kernel(Attempt& call, CUfunction function, unsigned grid_x, unsigned grid_y,
                   unsigned grid_z, unsigned block_x, unsigned block_y, unsigned block_z,
                   unsigned shared_bytes, CUstream stream, void** parameters, void** extra) {
  const CUlaunchConfig config{grid_x,  grid_y,       grid_z, block_x, block_y,
                              block_z, shared_bytes, stream, nullptr, 0};
  launch_kernel_ex(call, &config, function, parameters, extra);
}

void launch_cooperative_kernel(Attempt& call, CUfunction function, unsigned grid_x, unsigned grid_y,
                               unsigned grid_z, unsigned block_x, unsigned block_y,
                               unsigned block_z, unsigned shared_bytes, CUstream stream,
                               void** parameters) {
  launch_kernel(call, function, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes,
                stream, parameters, nullptr);
}

CUresult launch_host_function(Forward<CUstream, CUhostFn, void*> forward, CUstream stream,
                              CUhostFn function, void* data) {
  return submit_host_function<CUhostFn>(
      forward, stream, function, data, run_deferred<>,
      [&](CUhostFn chosen, void* its_data) { return forward(stream, chosen, its_data); });
}

CUresult launch_host_function_v2(Forward<CUstream, CUhostFn, void*, unsigned> forward,
                                 CUstream stream, CUhostFn function, void* data, unsigned mode) {
  return submit_host_function<CUhostFn>(
      forward, stream, function, data, run_deferred<>,
      [&](CUhostFn chosen, void* its_data) { return forward(stream, chosen, its_data, mode); });
}

CUresult add_stream_callback(Forward<CUstream, CUstreamCallback, void*, unsigned> forward,
                             CUstream stream, CUstreamCallback function, void* data,
                             unsigned flags) {
  return submit_host_function<CUstreamCallback>(forward, stream, function, data,
                                                run_deferred<CUstream, CUresult>,
                                                [&](CUstreamCallback chosen, void* its_data) {
                                                  return forward(stream, chosen, its_data, flags);
                                                });
}

}  // namespace gaia::shim
