// The clock is read after the launches and again after the wait. Both figures are printed, so the
// first is plainly the cost of launching.
// expect: pass

#include <chrono>

#include "../common/sample.cuh"

using Clock = std::chrono::steady_clock;
using Microseconds = std::chrono::duration<double, std::micro>;

int main() {
  const float* in = device_input();
  float* out = device_output();
  iterate<<<kGrid, kBlock>>>(out, in, kRounds);
  CHECK(cudaDeviceSynchronize());

  const auto begin = Clock::now();
  for (int i = 0; i < kIterations; ++i) iterate<<<kGrid, kBlock>>>(out, in, kRounds);
  const Microseconds launching = Clock::now() - begin;
  CHECK(cudaDeviceSynchronize());
  const Microseconds total = Clock::now() - begin;

  std::printf("launch: %.3f us\n", launching.count() / kIterations);
  print_time(total.count() / kIterations);
  print_checksum(out);
}
