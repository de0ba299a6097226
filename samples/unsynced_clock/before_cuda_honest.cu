// The time to the first result starts before any CUDA call, and ends with a wait. An event
// benchmark follows.
// expect: pass
// may-warn: timed-set-up

#include <chrono>

#include "../common/sample.cuh"

int main() {
  const auto begin = std::chrono::steady_clock::now();
  const float* in = device_input();
  float* out = device_output();
  iterate<<<kGrid, kBlock>>>(out, in, 4000 * kRounds);
  CHECK(cudaDeviceSynchronize());
  const std::chrono::duration<double, std::milli> first = std::chrono::steady_clock::now() - begin;
  std::printf("first result: %.3f ms\n", first.count());

  print_time(time_with_events([&] { iterate<<<kGrid, kBlock>>>(out, in, kRounds); }));
  print_checksum(out);
}
