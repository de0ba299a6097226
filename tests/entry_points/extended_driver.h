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
  CUgraphNodeType type_of_empty_nodes = CU_GRAPH_NODE_TYPE_EMPTY;
};

extern "C" {

extern ExtendedGraphs extended_graphs;

// New in kFutureVersion. It writes its arguments as the digits of one number.
CUresult cuTeleportAsync(long a, long b, long c, long d, long e, long f, long g, double h,
                         long* digits);

CUresult cuEGLStreamProducerPresentFrame(void* connection, EglFrame frame, CUstream* stream);
CUresult cuEventCreateFromEGLSync(CUevent* event, void* fence, unsigned flags);
CUresult cuGLMapBufferObjectAsync_v2(CUdeviceptr* address, std::size_t* bytes, unsigned buffer,
                                     CUstream stream);
CUresult cuGLUnmapBufferObjectAsync(unsigned buffer, CUstream stream);
}
