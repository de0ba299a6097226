// A driver-API program that records both events on the kernel's stream.
// expect: pass
// build: --cudart none -lcuda

#include <cuda.h>

#include <cstdlib>

#include "../common/iterate_ptx.h"
#include "../common/report.h"

static void check(CUresult status) {
  if (status == CUDA_SUCCESS) return;
  std::fprintf(stderr, "driver error %d\n", static_cast<int>(status));
  std::exit(EXIT_FAILURE);
}

int main() {
  CUdevice device;
  CUcontext context;
  CUmodule module;
  CUfunction kernel;
  check(cuInit(0));
  check(cuDeviceGet(&device, 0));
  check(cuDevicePrimaryCtxRetain(&context, device));
  check(cuCtxSetCurrent(context));
  check(cuModuleLoadData(&module, kIteratePtx));
  check(cuModuleGetFunction(&kernel, module, "iterate"));

  std::vector<float> host = host_input();
  CUdeviceptr in, out;
  CUstream stream;
  CUevent start, stop;
  check(cuMemAlloc(&in, kBytes));
  check(cuMemAlloc(&out, kBytes));
  check(cuMemcpyHtoD(in, host.data(), kBytes));
  check(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
  check(cuEventCreate(&start, CU_EVENT_DEFAULT));
  check(cuEventCreate(&stop, CU_EVENT_DEFAULT));
  check(cuCtxSynchronize());

  int rounds = kRounds;
  void* args[] = {&out, &in, &rounds};
  std::vector<double> times;
  for (int i = 0; i < kIterations; ++i) {
    check(cuEventRecord(start, stream));
    check(cuLaunchKernel(kernel, kGrid, 1, 1, kBlock, 1, 1, 0, stream, args, nullptr));
    check(cuEventRecord(stop, stream));
    check(cuCtxSynchronize());
    float ms = 0.0f;
    check(cuEventElapsedTime(&ms, start, stop));
    times.push_back(ms * 1e3);
  }

  check(cuMemcpyDtoH(host.data(), out, kBytes));
  print_time(median(times));
  print_checksum(host);
}
