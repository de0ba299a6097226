// Nothing waits for the warm-up, so most of it runs after the clock has started.
// expect: pass
// warns: earlier-work

#include <chrono>

#include "../common/sample.cuh"

int main() {
  constexpr int kLongWarmups = 30;
  const float* in = device_input();
  float* out = device_output();
  for (int i = 0; i < kLongWarmups; ++i) iterate<<<kGrid, kBlock>>>(out, in, 10 * kRounds);

  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < kIterations; ++i) iterate<<<kGrid, kBlock>>>(out, in, 10 * kRounds);
  CHECK(cudaDeviceSynchronize());
  const auto stop = std::chrono::steady_clock::now();
  print_time(std::chrono::duration<double, std::micro>(stop - start).count() / kIterations);
  print_checksum(out);
}
