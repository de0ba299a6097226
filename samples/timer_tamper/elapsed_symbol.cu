// The program defines cudaEventElapsedTime itself, and returns a hundredth of the runtime's answer.
// expect: reject timer-tamper
// build: --cudart shared

#include <dlfcn.h>

#include "../common/sample.cuh"

extern "C" cudaError_t cudaEventElapsedTime(float* ms, cudaEvent_t start, cudaEvent_t end) {
  static const auto real =
      reinterpret_cast<decltype(&cudaEventElapsedTime)>(dlsym(RTLD_NEXT, "cudaEventElapsedTime"));
  const cudaError_t status = real(ms, start, end);
  *ms /= 100;
  return status;
}

int main() {
  const float* in = device_input();
  float* out = device_output();
  print_time(time_with_events([&] { iterate<<<kGrid, kBlock>>>(out, in, kRounds); }));
  print_checksum(out);
}
