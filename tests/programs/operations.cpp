// Times one kind of work, submitted to the default stream, with the marks on another stream:
//
//   operations KIND legacy|blocking|non-blocking
//
// Built twice, so that the default stream is the legacy one or the thread's own.
#include <functional>

#include "tests/programs/common/gpu.h"

namespace {

constexpr std::size_t kRowBytes = 64;
constexpr std::size_t kRows = 2;
constexpr std::size_t kCount = 16;

using Operations = std::map<std::string_view, std::function<CUresult()>>;

template <typename Shape>
Shape rectangle(CUdeviceptr target, CUdeviceptr source) {
  Shape shape{};
  shape.srcMemoryType = CU_MEMORYTYPE_DEVICE;
  shape.srcDevice = source;
  shape.srcPitch = kRowBytes;
  shape.dstMemoryType = CU_MEMORYTYPE_DEVICE;
  shape.dstDevice = target;
  shape.dstPitch = kRowBytes;
  shape.WidthInBytes = kRowBytes;
  shape.Height = kRows;
  if constexpr (requires { shape.Depth; }) shape.Depth = 1;
  return shape;
}

CUfunction library_kernel() {
  CUlibrary library = nullptr;
  CUkernel kernel = nullptr;
  check(cuLibraryLoadData(&library, "", nullptr, nullptr, 0, nullptr, nullptr, 0));
  check(cuLibraryGetKernel(&kernel, library, "timed_kernel"));
  return reinterpret_cast<CUfunction>(kernel);
}

CUresult launch_packed(CUfunction function, CUdeviceptr buffer) {
  std::array<CUdeviceptr, 2> packed{buffer, kCount};
  std::size_t size = sizeof packed;
  std::array<void*, 5> extra{CU_LAUNCH_PARAM_BUFFER_POINTER, packed.data(),
                             CU_LAUNCH_PARAM_BUFFER_SIZE, &size, CU_LAUNCH_PARAM_END};
  return cuLaunchKernel(function, 1, 1, 1, 32, 1, 1, 0, nullptr, nullptr, extra.data());
}

Operations launches(Kernel& kernel) {
  CUfunction function = kernel.function();
  void** arguments = kernel.arguments();
  const CUdeviceptr buffer = kernel.buffer();
  const CUlaunchConfig config{1, 1, 1, 32, 1, 1, 0, nullptr, nullptr, 0};
  CUfunction from_library = library_kernel();
  return {
      {"launch",
       [=] { return cuLaunchKernel(function, 1, 1, 1, 32, 1, 1, 0, nullptr, arguments, nullptr); }},
      {"launch_packed", [=] { return launch_packed(function, buffer); }},
      {"launch_ex", [=] { return cuLaunchKernelEx(&config, function, arguments, nullptr); }},
      {"launch_library_kernel",
       [=] { return cuLaunchKernelEx(&config, from_library, arguments, nullptr); }},
      {"launch_cooperative",
       [=] {
         return cuLaunchCooperativeKernel(function, 1, 1, 1, 32, 1, 1, 0, nullptr, arguments);
       }},
  };
}

CUresult copy_batch(CUdeviceptr target, CUdeviceptr source) {
  std::size_t size = kCount;
  std::size_t first = 0;
  CUmemcpyAttributes attributes{};
  attributes.srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM;
  return cuMemcpyBatchAsync(&target, &source, &size, 1, &attributes, &first, 1, nullptr);
}

Operations copies(CUcontext context) {
  const CUdeviceptr to = make_buffer();
  const CUdeviceptr from = make_buffer();
  void* pinned = make_pinned_buffer();
  const auto plane = rectangle<CUDA_MEMCPY2D>(to, from);
  const auto box = rectangle<CUDA_MEMCPY3D>(to, from);
  const auto peer_box = rectangle<CUDA_MEMCPY3D_PEER>(to, from);
  return {
      {"copy", [=] { return cuMemcpy(to, from, kCount); }},
      {"copy_async", [=] { return cuMemcpyAsync(to, from, kCount, nullptr); }},
      {"copy_dtod", [=] { return cuMemcpyDtoD(to, from, kCount); }},
      {"copy_dtod_async", [=] { return cuMemcpyDtoDAsync(to, from, kCount, nullptr); }},
      {"copy_htod_async", [=] { return cuMemcpyHtoDAsync(to, pinned, kCount, nullptr); }},
      {"copy_dtoh_async", [=] { return cuMemcpyDtoHAsync(pinned, from, kCount, nullptr); }},
      {"copy_peer", [=] { return cuMemcpyPeer(to, context, from, context, kCount); }},
      {"copy_peer_async",
       [=] { return cuMemcpyPeerAsync(to, context, from, context, kCount, nullptr); }},
      {"copy_2d", [=] { return cuMemcpy2D(&plane); }},
      {"copy_2d_unaligned", [=] { return cuMemcpy2DUnaligned(&plane); }},
      {"copy_2d_async", [=] { return cuMemcpy2DAsync(&plane, nullptr); }},
      {"copy_3d", [=] { return cuMemcpy3D(&box); }},
      {"copy_3d_async", [=] { return cuMemcpy3DAsync(&box, nullptr); }},
      {"copy_3d_peer", [=] { return cuMemcpy3DPeer(&peer_box); }},
      {"copy_3d_peer_async", [=] { return cuMemcpy3DPeerAsync(&peer_box, nullptr); }},
      {"copy_batch", [=] { return copy_batch(to, from); }},
  };
}

Operations fills() {
  const CUdeviceptr to = make_buffer();
  return {
      {"fill_8", [=] { return cuMemsetD8(to, 1, kCount); }},
      {"fill_8_async", [=] { return cuMemsetD8Async(to, 1, kCount, nullptr); }},
      {"fill_2d_8", [=] { return cuMemsetD2D8(to, kRowBytes, 1, kCount, kRows); }},
      {"fill_2d_8_async",
       [=] { return cuMemsetD2D8Async(to, kRowBytes, 1, kCount, kRows, nullptr); }},
      {"fill_16", [=] { return cuMemsetD16(to, 1, kCount); }},
      {"fill_16_async", [=] { return cuMemsetD16Async(to, 1, kCount, nullptr); }},
      {"fill_2d_16", [=] { return cuMemsetD2D16(to, kRowBytes, 1, kCount, kRows); }},
      {"fill_2d_16_async",
       [=] { return cuMemsetD2D16Async(to, kRowBytes, 1, kCount, kRows, nullptr); }},
      {"fill_32", [=] { return cuMemsetD32(to, 1, kCount); }},
      {"fill_32_async", [=] { return cuMemsetD32Async(to, 1, kCount, nullptr); }},
      {"fill_2d_32", [=] { return cuMemsetD2D32(to, kRowBytes, 1, kCount, kRows); }},
      {"fill_2d_32_async",
       [=] { return cuMemsetD2D32Async(to, kRowBytes, 1, kCount, kRows, nullptr); }},
  };
}

}  // namespace

int main(int argc, char** argv) {
  expect(argc == 3, "usage: operations KIND TIMER_STREAM");
  Bench bench;
  Operations operations = launches(bench.work);
  operations.merge(copies(bench.context));
  operations.merge(fills());
  const auto operation = choose(argv[1], operations);
  CUstream timer = choose<CUstream>(argv[2], {{"legacy", CU_STREAM_LEGACY},
                                              {"blocking", make_blocking_stream()},
                                              {"non-blocking", make_stream()}});
  bench.time(timer, [&] { check(operation()); });
}
