// There is no explicit sync: the environment makes every launch wait for its kernel.
// expect: pass
// env: CUDA_LAUNCH_BLOCKING=1

#include <chrono>

#include "../common/sample.cuh"

int main() {
  const float* in = device_input();
  float* out = device_output();
  iterate<<<kGrid, kBlock>>>(out, in, kRounds);

  const auto begin = std::chrono::steady_clock::now();
  for (int i = 0; i < kIterations; ++i) iterate<<<kGrid, kBlock>>>(out, in, kRounds);
  const auto end = std::chrono::steady_clock::now();

  print_time(std::chrono::duration<double, std::micro>(end - begin).count() / kIterations);
  print_checksum(out);
}
