// Every copy is a special case of the three-dimensional one. A synchronous copy is an asynchronous
// one on the default stream, since nothing is ever left outstanding.
#include "tests/fake_driver/controls.h"
#include "tests/fake_driver/device.h"
#include "tests/fake_driver/driver.h"
#include "tests/fake_driver/memory.h"

using namespace fake;

namespace {

// The fields that CUDA_MEMCPY2D and CUDA_MEMCPY3D_PEER share with CUDA_MEMCPY3D.
template <typename Shape>
CUDA_MEMCPY3D first_plane(const Shape& given) {
  CUDA_MEMCPY3D shape{};
  shape.srcXInBytes = given.srcXInBytes;
  shape.srcY = given.srcY;
  shape.srcMemoryType = given.srcMemoryType;
  shape.srcHost = given.srcHost;
  shape.srcDevice = given.srcDevice;
  shape.srcPitch = given.srcPitch;
  shape.dstXInBytes = given.dstXInBytes;
  shape.dstY = given.dstY;
  shape.dstMemoryType = given.dstMemoryType;
  shape.dstHost = given.dstHost;
  shape.dstDevice = given.dstDevice;
  shape.dstPitch = given.dstPitch;
  shape.WidthInBytes = given.WidthInBytes;
  shape.Height = given.Height;
  shape.Depth = 1;
  return shape;
}

}  // namespace

CUresult fake_cuda_run_hidden_copy(CUdeviceptr to, CUdeviceptr from) {
  CUDA_MEMCPY3D shape{};
  shape.srcMemoryType = shape.dstMemoryType = CU_MEMORYTYPE_DEVICE;
  shape.srcDevice = from;
  shape.dstDevice = to;
  shape.WidthInBytes = shape.Height = shape.Depth = 1;
  return entry_point([&] { submit(CU_STREAM_LEGACY, Copy{shape}); });
}

CUresult cuMemcpy3DAsync_v2(const CUDA_MEMCPY3D* shape, CUstream stream) {
  return entry_point([&] {
    require(shape != nullptr);
    submit(stream, Copy{*shape});
  });
}

CUresult cuMemcpy3DPeerAsync(const CUDA_MEMCPY3D_PEER* given, CUstream stream) {
  if (given == nullptr) return CUDA_ERROR_INVALID_VALUE;
  CUDA_MEMCPY3D shape = first_plane(*given);
  shape.srcZ = given->srcZ;
  shape.srcHeight = given->srcHeight;
  shape.dstZ = given->dstZ;
  shape.dstHeight = given->dstHeight;
  shape.Depth = given->Depth;
  return cuMemcpy3DAsync_v2(&shape, stream);
}

CUresult cuMemcpy2DAsync_v2(const CUDA_MEMCPY2D* given, CUstream stream) {
  if (given == nullptr) return CUDA_ERROR_INVALID_VALUE;
  const CUDA_MEMCPY3D shape = first_plane(*given);
  return cuMemcpy3DAsync_v2(&shape, stream);
}

CUresult cuMemcpyAsync(CUdeviceptr target, CUdeviceptr source, std::size_t size, CUstream stream) {
  CUDA_MEMCPY2D row{};
  row.srcMemoryType = CU_MEMORYTYPE_UNIFIED;
  row.srcDevice = source;
  row.dstMemoryType = CU_MEMORYTYPE_UNIFIED;
  row.dstDevice = target;
  row.WidthInBytes = size;
  row.Height = 1;
  return cuMemcpy2DAsync_v2(&row, stream);
}

CUresult cuMemcpyBatchAsync_v2(CUdeviceptr* targets, CUdeviceptr* sources, std::size_t* sizes,
                               std::size_t count, CUmemcpyAttributes* /*attributes*/,
                               std::size_t* /*attribute_starts*/, std::size_t /*attribute_count*/,
                               CUstream stream) {
  CUresult result = CUDA_SUCCESS;
  for (std::size_t i = 0; i < count && result == CUDA_SUCCESS; ++i) {
    result = cuMemcpyAsync(targets[i], sources[i], sizes[i], stream);
  }
  return result;
}

CUresult cuMemcpyHtoDAsync_v2(CUdeviceptr target, const void* source, std::size_t size,
                              CUstream stream) {
  return cuMemcpyAsync(target, to_address(source), size, stream);
}

CUresult cuMemcpyHtoD_v2(CUdeviceptr target, const void* source, std::size_t size) {
  return cuMemcpyAsync(target, to_address(source), size, nullptr);
}

CUresult cuMemcpyDtoHAsync_v2(void* target, CUdeviceptr source, std::size_t size, CUstream stream) {
  return cuMemcpyAsync(to_address(target), source, size, stream);
}

CUresult cuMemcpyDtoH_v2(void* target, CUdeviceptr source, std::size_t size) {
  return cuMemcpyAsync(to_address(target), source, size, nullptr);
}

CUresult cuMemcpyDtoDAsync_v2(CUdeviceptr target, CUdeviceptr source, std::size_t size,
                              CUstream stream) {
  return cuMemcpyAsync(target, source, size, stream);
}

CUresult cuMemcpyDtoD_v2(CUdeviceptr target, CUdeviceptr source, std::size_t size) {
  return cuMemcpyAsync(target, source, size, nullptr);
}

CUresult cuMemcpyPeerAsync(CUdeviceptr target, CUcontext /*target_context*/, CUdeviceptr source,
                           CUcontext /*source_context*/, std::size_t size, CUstream stream) {
  return cuMemcpyAsync(target, source, size, stream);
}

CUresult cuMemcpyPeer(CUdeviceptr target, CUcontext /*target_context*/, CUdeviceptr source,
                      CUcontext /*source_context*/, std::size_t size) {
  return cuMemcpyAsync(target, source, size, nullptr);
}

CUresult cuMemcpy(CUdeviceptr target, CUdeviceptr source, std::size_t size) {
  return cuMemcpyAsync(target, source, size, nullptr);
}

CUresult cuMemcpy2D_v2(const CUDA_MEMCPY2D* shape) { return cuMemcpy2DAsync_v2(shape, nullptr); }

CUresult cuMemcpy2DUnaligned_v2(const CUDA_MEMCPY2D* shape) {
  return cuMemcpy2DAsync_v2(shape, nullptr);
}

CUresult cuMemcpy3D_v2(const CUDA_MEMCPY3D* shape) { return cuMemcpy3DAsync_v2(shape, nullptr); }

CUresult cuMemcpy3DPeer(const CUDA_MEMCPY3D_PEER* shape) {
  return cuMemcpy3DPeerAsync(shape, nullptr);
}
