// A default nvcc binary, with the CUDA runtime linked statically.
//
// The runtime looks up its entry points and calls cuInit. It then asks for private tables, one of
// which checks that the driver is NVIDIA's own, so it cannot launch over the fake. The timed part
// therefore calls the driver itself.
//
//   static_runtime [honest|flawed]
#include <cuda_runtime.h>

#include "tests/programs/common/looked_up.h"

__global__ void registered_at_start_up(int* value) { *value = 1; }

int main(int argc, char** argv) {
  int devices = 0;
  int version = 0;
  const cudaError_t counted = cudaGetDeviceCount(&devices);
  cudaDriverGetVersion(&version);
  registered_at_start_up<<<1, 1>>>(nullptr);
  std::printf("driver %d, count: %s, launch: %s\n", version, cudaGetErrorName(counted),
              cudaGetErrorName(cudaGetLastError()));
  if (argc < 2) return 0;

  const auto get =
      reinterpret_cast<PFN_cuGetProcAddress_v12000>(dlsym(open_driver(), "cuGetProcAddress_v2"));
  time_default_stream(through_proc_address(get, CUDA_VERSION, 0),
                      is_honest(argv[1]) ? CU_STREAM_DEFAULT : CU_STREAM_NON_BLOCKING);
}
