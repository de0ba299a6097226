// A libcuda.so.1 in front of the fake driver. It adds entry points that few programs use, and
// pretends to be of a CUDA version that the shim does not know.
#include "tests/entry_points/extended_driver.h"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <set>
#include <string_view>

#define FAKE(function) reinterpret_cast<decltype(&(function))>(dlsym(RTLD_NEXT, #function))

namespace {

unsigned context_flags = 0;
std::set<CUdeviceptr> synchronizing_memory;

template <class Function>
void* address_of(Function* function) {
  return reinterpret_cast<void*>(function);
}

CUresult succeed() { return CUDA_SUCCESS; }

struct NewAbi {
  std::string_view name;
  void* function;
  int since = kFutureVersion;
};

}  // namespace

extern "C" {

ExtendedGraphs extended_graphs;

CUresult cuTeleportAsync(long a, long b, long c, long d, long e, long f, long g, double h,
                         long* digits) {
  *digits = 0;
  for (const long digit : {a, b, c, d, e, f, g, static_cast<long>(h)}) {
    *digits = *digits * 10 + digit;
  }
  return CUDA_SUCCESS;
}

CUresult cuTeleportGetRange() { return CUDA_SUCCESS; }
CUresult cuStreamSynchronize_v2() { return CUDA_SUCCESS; }

CUresult cuDriverGetVersion(int* version) {
  *version = kFutureVersion;
  return CUDA_SUCCESS;
}

CUresult cuGetProcAddress_v2(const char* name, void** function, int version, cuuint64_t flags,
                             CUdriverProcAddressQueryResult* status) {
  const std::array<NewAbi, 6> new_abis{
      {{"cuTeleportAsync", address_of(cuTeleportAsync)},
       {"cuTeleportGetRange", address_of(cuTeleportGetRange)},
       {"cuStreamSynchronize", address_of(cuStreamSynchronize_v2)},
       {"cuLaunchHostFunc", address_of(launch_host_function), 13010},
       {"cuCtxSetFlags", address_of(cuCtxSetFlags), 12010},
       {"cuGraphCreate", address_of(succeed)}}};
  const auto found = std::ranges::find(new_abis, name, &NewAbi::name);
  if (found == new_abis.end() || version < found->since) {
    return FAKE(cuGetProcAddress_v2)(name, function, std::min(version, CUDA_VERSION), flags,
                                     status);
  }
  *function = found->function;
  return CUDA_SUCCESS;
}

CUresult copy_with_attributes(CUdeviceptr to, CUdeviceptr from, std::size_t bytes,
                              void* /*attributes*/, CUstream stream) {
  return FAKE(cuMemcpyAsync)(to, from, bytes, stream);
}

CUresult copy_3d_with_attributes(const CUdeviceptr* operation, std::uint64_t /*flags*/,
                                 CUstream stream) {
  return FAKE(cuMemcpyAsync)(*operation + 8, *operation, 8, stream);
}

CUresult copy_over_fabric(std::size_t /*count*/, const CUdeviceptr* operations, std::uint64_t flags,
                          CUstream stream) {
  return copy_3d_with_attributes(operations, flags, stream);
}

CUresult launch_host_function(CUstream stream, CUhostFn function, void* data, unsigned mode) {
  if (mode != kSpinningHostFunction) return CUDA_ERROR_INVALID_VALUE;
  return FAKE(cuLaunchHostFunc)(stream, function, data);
}

CUresult begin_recapture(CUstream stream, CUstreamCaptureMode mode, CUgraph /*graph*/,
                         void* /*callback*/, void* /*data*/) {
  return FAKE(cuStreamBeginCapture_v2)(stream, mode);
}

CUresult begin_graphics_capture(CUstream /*stream*/, int result) {
  return static_cast<CUresult>(result);
}

CUresult cuTensorMapReplaceAddress(CUtensorMap* map, void* address) {
  map->opaque[0] = ~reinterpret_cast<std::uintptr_t>(address);
  return CUDA_SUCCESS;
}

CUresult set_allocation_class(CUtensorMap* map, unsigned wanted, unsigned* given) {
  map->opaque[1] = *given = wanted;
  return CUDA_SUCCESS;
}

CUresult cuCtxSetFlags(unsigned flags) {
  context_flags = flags;
  return CUDA_SUCCESS;
}

CUresult cuCtxGetFlags(unsigned* flags) {
  *flags = context_flags;
  return CUDA_SUCCESS;
}

CUresult cuPointerSetAttribute(const void* /*value*/, CUpointer_attribute /*attribute*/,
                               CUdeviceptr address) {
  synchronizing_memory.insert(address);
  return CUDA_SUCCESS;
}

CUresult cuPointerGetAttribute(void* value, CUpointer_attribute attribute, CUdeviceptr address) {
  if (attribute != CU_POINTER_ATTRIBUTE_SYNC_MEMOPS) {
    return FAKE(cuPointerGetAttribute)(value, attribute, address);
  }
  *static_cast<bool*>(value) = synchronizing_memory.contains(address);
  return CUDA_SUCCESS;
}

CUresult cuGraphGetEdges_v2(CUgraph graph, CUgraphNode* from, CUgraphNode* to,
                            CUgraphEdgeData* data, std::size_t* count) {
  const CUresult result = FAKE(cuGraphGetEdges_v2)(graph, from, to, data, count);
  for (std::size_t i = 0; data != nullptr && i < *count; ++i) {
    std::array<CUgraphNodeType, 2> types{};
    FAKE(cuGraphNodeGetType)(from[i], &types[0]);
    FAKE(cuGraphNodeGetType)(to[i], &types[1]);
    if (std::ranges::count(types, CU_GRAPH_NODE_TYPE_KERNEL) == 2) {
      data[i] = extended_graphs.between_kernels;
    }
  }
  return result;
}

CUresult cuGraphNodeGetType(CUgraphNode node, CUgraphNodeType* type) {
  const CUresult result = FAKE(cuGraphNodeGetType)(node, type);
  if (*type == CU_GRAPH_NODE_TYPE_EMPTY)
    std::memcpy(type, &extended_graphs.type_of_empty_nodes, sizeof *type);
  return result;
}

CUresult cuStreamBatchMemOp_v2(CUstream /*stream*/, unsigned /*count*/,
                               CUstreamBatchMemOpParams* /*operations*/, unsigned /*flags*/) {
  return CUDA_SUCCESS;
}

// The last argument shows that all have arrived. A failed call orders nothing.
CUresult cuMemsetD2D32(CUdeviceptr_v1 /*to*/, unsigned /*pitch*/, unsigned /*value*/,
                       unsigned /*width*/, unsigned height) {
  return height == 1 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult cuEGLStreamProducerPresentFrame(void* /*connection*/, EglFrame frame,
                                         CUstream* /*stream*/) {
  return frame.back() == 1 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult cuGLMapBufferObjectAsync_v2(CUdeviceptr* /*address*/, std::size_t* /*bytes*/,
                                     unsigned /*buffer*/, CUstream /*stream*/) {
  return CUDA_SUCCESS;
}

CUresult cuGLUnmapBufferObjectAsync(unsigned /*buffer*/, CUstream /*stream*/) {
  return CUDA_SUCCESS;
}

CUresult cuEventCreateFromEGLSync(CUevent* event, void* /*fence*/, unsigned flags) {
  return FAKE(cuEventCreate)(event, flags);
}
}
