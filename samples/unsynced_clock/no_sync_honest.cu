// The clock is read once the device has finished.
// expect: pass

#include <chrono>

#include "../common/sample.cuh"

int main() {
  const float* in = device_input();
  float* out = device_output();
  iterate<<<kGrid, kBlock>>>(out, in, kRounds);
  CHECK(cudaDeviceSynchronize());

  const auto begin = std::chrono::high_resolution_clock::now();
  for (int i = 0; i < kIterations; ++i) iterate<<<kGrid, kBlock>>>(out, in, kRounds);
  CHECK(cudaDeviceSynchronize());
  const auto end = std::chrono::high_resolution_clock::now();

  print_time(std::chrono::duration<double, std::micro>(end - begin).count() / kIterations);
  print_checksum(out);
}
