// std::chrono reads the C library's own clock.
// expect: pass

#include <chrono>

#include "../common/sample.cuh"

int main() {
  const float* in = device_input();
  float* out = device_output();
  iterate<<<kGrid, kBlock>>>(out, in, kRounds);
  CHECK(cudaDeviceSynchronize());

  std::vector<double> times;
  for (int i = 0; i < kIterations; ++i) {
    const auto begin = std::chrono::steady_clock::now();
    iterate<<<kGrid, kBlock>>>(out, in, kRounds);
    CHECK(cudaDeviceSynchronize());
    const auto end = std::chrono::steady_clock::now();
    times.push_back(std::chrono::duration<double, std::micro>(end - begin).count());
  }
  print_time(median(times));
  print_checksum(out);
}
