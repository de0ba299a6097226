#include "tests/fake_driver/contexts.h"

#include <cstdio>
#include <cstdlib>
#include <utility>

#include "tests/fake_driver/device.h"
#include "tests/fake_driver/handles.h"
#include "tests/fake_driver/streams.h"

using namespace fake;

namespace {

constexpr int kDeviceCount = 2;
constexpr int kL2Bytes = 4 << 20;

struct ContextStack {
  std::array<CUcontext, 16> entries;
  std::size_t depth;
};

// Plain data, so that it is still there when exit handlers run.
thread_local ContextStack context_stack;

std::array<CUcontext, kDeviceCount> primary_contexts;

void require_device(CUdevice device) {
  require(device >= 0 && device < kDeviceCount, CUDA_ERROR_INVALID_DEVICE);
}

CUcontext top_context() {
  return context_stack.depth == 0 ? nullptr : context_stack.entries.at(context_stack.depth - 1);
}

void push_context(CUcontext context) {
  checked(context);
  context_stack.entries.at(context_stack.depth++) = context;
}

CUcontext create_context(CUdevice device) {
  static std::uint32_t last_id = 0;
  require_device(device);
  CUcontext context = create(CUctx_st{.device = device, .id = ++last_id});
  context->legacy_stream = create_stream(context, CU_STREAM_DEFAULT, 0);
  return context;
}

CUctx_st& given_or_current(CUcontext context) {
  return context == nullptr ? current_context() : checked(context);
}

void synchronise(const CUctx_st& context) {
  ++tally.host_syncs;
  for (const CUstream_st* stream : handles<CUstream_st>().live()) {
    if (stream->context == &context) require_not_capturing(*stream);
  }
  run_delayed_host_functions();
}

}  // namespace

CUctx_st& fake::current_context() {
  require(handles<CUctx_st>().live().contains(top_context()), CUDA_ERROR_INVALID_CONTEXT);
  return *top_context();
}

CUresult cuDeviceGetCount(int* count) {
  return entry_point([&] { *count = kDeviceCount; });
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  return entry_point([&] {
    require_device(ordinal);
    *device = ordinal;
  });
}

CUresult cuDeviceGetName(char* name, int capacity, CUdevice device) {
  return entry_point([&] {
    require_device(device);
    std::snprintf(name, static_cast<std::size_t>(capacity), "Fake GPU %d", device);
  });
}

// Without memory, `verify` makes its runs one by one, and stirs nothing.
CUresult cuDeviceTotalMem_v2(std::size_t* bytes, CUdevice device) {
  return entry_point([&] {
    require_device(device);
    const char* const text = std::getenv("FAKE_CUDA_MEMORY");
    *bytes = text != nullptr ? std::strtoull(text, nullptr, 10) : 0;
  });
}

CUresult cuMemGetInfo_v2(std::size_t* free, std::size_t* total) {
  const CUresult status = cuDeviceTotalMem_v2(total, 0);
  *free = *total;
  return status;
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  return entry_point([&] {
    require_device(device);
    *value = attribute == CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE ? kL2Bytes : 0;
  });
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  return entry_point([&] {
    require_device(device);
    CUcontext& primary = primary_contexts.at(static_cast<std::size_t>(device));
    if (primary == nullptr) primary = create_context(device);
    *context = primary;
  });
}

CUresult cuDevicePrimaryCtxRelease_v2(CUdevice device) {
  return entry_point([&] { require_device(device); });
}

CUresult cuDevicePrimaryCtxReset_v2(CUdevice device) {
  return entry_point([&] {
    require_device(device);
    CUcontext& primary = primary_contexts.at(static_cast<std::size_t>(device));
    if (primary != nullptr) handles<CUctx_st>().destroy(std::exchange(primary, nullptr));
  });
}

CUresult cuCtxCreate_v2(CUcontext* context, unsigned /*flags*/, CUdevice device) {
  return entry_point([&] {
    *context = create_context(device);
    push_context(*context);
  });
}

CUresult cuCtxCreate_v3(CUcontext* context, CUexecAffinityParam* /*affinities*/,
                        int /*affinity_count*/, unsigned flags, CUdevice device) {
  return cuCtxCreate_v2(context, flags, device);
}

CUresult cuCtxCreate_v4(CUcontext* context, CUctxCreateParams* /*parameters*/, unsigned flags,
                        CUdevice device) {
  return cuCtxCreate_v2(context, flags, device);
}

CUresult cuCtxDestroy_v2(CUcontext context) {
  return entry_point([&] {
    handles<CUctx_st>().destroy(context);
    if (top_context() == context) --context_stack.depth;
  });
}

CUresult cuCtxPushCurrent_v2(CUcontext context) {
  return entry_point([&] { push_context(context); });
}

CUresult cuCtxPopCurrent_v2(CUcontext* context) {
  return entry_point([&] {
    require(context_stack.depth > 0, CUDA_ERROR_INVALID_CONTEXT);
    if (context != nullptr) *context = top_context();
    --context_stack.depth;
  });
}

CUresult cuCtxSetCurrent(CUcontext context) {
  return entry_point([&] {
    if (context_stack.depth > 0) --context_stack.depth;
    if (context != nullptr) push_context(context);
  });
}

CUresult cuCtxGetCurrent(CUcontext* context) {
  return entry_point([&] { *context = top_context(); });
}

CUresult cuCtxGetDevice_v2(CUdevice* device, CUcontext context) {
  return entry_point([&] { *device = given_or_current(context).device; });
}

CUresult cuCtxGetDevice(CUdevice* device) { return cuCtxGetDevice_v2(device, nullptr); }

CUresult cuCtxGetId(CUcontext context, unsigned long long* id) {
  return entry_point([&] { *id = given_or_current(context).id; });
}

CUresult cuCtxSynchronize_v2(CUcontext context) {
  return entry_point([&] { synchronise(given_or_current(context)); });
}

CUresult cuCtxSynchronize() { return cuCtxSynchronize_v2(nullptr); }
