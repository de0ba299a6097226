// What the extended driver offers beyond cuda.h. The real declarations of its graphics functions
// need the headers of OpenGL and EGL.
#pragma once

#include <cuda.h>

#include <array>
#include <cstddef>
#include <cstdint>

constexpr int kFutureVersion = 99000;

using EglFrame = std::array<std::uint64_t, 8>;

// How graphs read back.
struct ExtendedGraphs {
  CUgraphEdgeData between_kernels{};
  int type_of_empty_nodes = CU_GRAPH_NODE_TYPE_EMPTY;
};

extern "C" {

extern ExtendedGraphs extended_graphs;

// New in kFutureVersion. It writes its arguments as the digits of one number.
CUresult cuTeleportAsync(long a, long b, long c, long d, long e, long f, long g, double h,
                         long* digits);
CUresult cuTeleportGetRange();
CUresult cuStreamSynchronize_v2();

// These came after CUDA 13.0. Under names of their own, they suit its headers and later ones.
CUresult copy_with_attributes(CUdeviceptr to, CUdeviceptr from, std::size_t bytes, void* attributes,
                              CUstream stream) asm("cuMemcpyWithAttributesAsync");
// Here an operation is just the address of a buffer, within which some bytes are copied.
CUresult copy_3d_with_attributes(const CUdeviceptr* operation, std::uint64_t flags,
                                 CUstream stream) asm("cuMemcpy3DWithAttributesAsync");
CUresult copy_over_fabric(std::size_t count, const CUdeviceptr* operations, std::uint64_t flags,
                          CUstream stream) asm("cuFabricCpyBatchAsync");
CUresult launch_host_function(CUstream stream, CUhostFn function, void* data,
                              unsigned mode) asm("cuLaunchHostFunc_v2");
CUresult begin_recapture(CUstream stream, CUstreamCaptureMode mode, CUgraph graph, void* callback,
                         void* data) asm("cuStreamBeginRecaptureToGraph");
// It returns the `result` that it is given.
CUresult begin_graphics_capture(CUstream stream, int result) asm("cuStreamBeginCaptureToCig");
CUresult set_allocation_class(CUtensorMap* map, unsigned wanted,
                              unsigned* given) asm("cuTensorMapSetAllocationClass");

constexpr unsigned kSpinningHostFunction = 1;

CUresult cuEGLStreamProducerPresentFrame(void* connection, EglFrame frame, CUstream* stream);
CUresult cuEventCreateFromEGLSync(CUevent* event, void* fence, unsigned flags);
CUresult cuGLMapBufferObjectAsync_v2(CUdeviceptr* address, std::size_t* bytes, unsigned buffer,
                                     CUstream stream);
CUresult cuGLUnmapBufferObjectAsync(unsigned buffer, CUstream stream);
}
