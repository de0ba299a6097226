#include "tests/fake_driver/launches.h"

#include <cstring>
#include <functional>
#include <memory>

#include "tests/fake_driver/controls.h"
#include "tests/fake_driver/device.h"
#include "tests/fake_driver/handles.h"
#include "tests/fake_driver/streams.h"

using namespace fake;

namespace {

constexpr unsigned kMaxThreadsPerBlock = 1024;

KernelArguments read_arguments(void** addresses, void** extra) {
  KernelArguments arguments;
  if (addresses != nullptr) {
    std::memcpy(&arguments.buffer, addresses[0], sizeof arguments.buffer);
    std::memcpy(&arguments.count, addresses[1], sizeof arguments.count);
    return arguments;
  }
  require(extra != nullptr);
  for (; *extra != CU_LAUNCH_PARAM_END; extra += 2) {
    if (*extra == CU_LAUNCH_PARAM_BUFFER_POINTER) {
      arguments = *static_cast<const KernelArguments*>(extra[1]);
    }
  }
  return arguments;
}

}  // namespace

Kernel fake::make_kernel(const CUDA_KERNEL_NODE_PARAMS& launch) {
  const unsigned threads = launch.blockDimX * launch.blockDimY * launch.blockDimZ;
  require(threads > 0 && threads <= kMaxThreadsPerBlock);
  return {.function = &checked(launch.func),
          .grid = {launch.gridDimX, launch.gridDimY, launch.gridDimZ},
          .block = {launch.blockDimX, launch.blockDimY, launch.blockDimZ},
          .arguments = read_arguments(launch.kernelParams, launch.extra)};
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void** arguments, void** extra) {
  return entry_point([&] {
    submit(stream, make_kernel({function, grid_x, grid_y, grid_z, block_x, block_y, block_z,
                                shared_bytes, arguments, extra, nullptr, nullptr}));
  });
}

CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction function, void** arguments,
                          void** extra) {
  if (config == nullptr) return CUDA_ERROR_INVALID_VALUE;
  return cuLaunchKernel(function, config->gridDimX, config->gridDimY, config->gridDimZ,
                        config->blockDimX, config->blockDimY, config->blockDimZ,
                        config->sharedMemBytes, config->hStream, arguments, extra);
}

CUresult cuLaunchCooperativeKernel(CUfunction function, unsigned grid_x, unsigned grid_y,
                                   unsigned grid_z, unsigned block_x, unsigned block_y,
                                   unsigned block_z, unsigned shared_bytes, CUstream stream,
                                   void** arguments) {
  return cuLaunchKernel(function, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes,
                        stream, arguments, nullptr);
}

CUresult fake_cuda_run_hidden_kernel(CUstream stream) {
  return entry_point([&] {
    Kernel kernel;
    kernel.function = create(CUfunc_st{.name = "hidden_kernel"});
    submit(stream, kernel);
  });
}

CUresult cuLaunchHostFunc(CUstream stream, CUhostFn function, void* data) {
  return entry_point([&] { submit(stream, HostCall{{function, data}}); });
}

CUresult cuStreamAddCallback(CUstream stream, CUstreamCallback callback, void* data,
                             unsigned /*flags*/) {
  return entry_point([&] {
    require_not_capturing(resolve(stream));
    using Bound = std::function<void()>;
    const CUhostFn call_once = [](void* bound) {
      (*std::unique_ptr<Bound>(static_cast<Bound*>(bound)))();
    };
    submit(stream, HostCall{{call_once, new Bound([=] { callback(stream, CUDA_SUCCESS, data); })}});
  });
}
