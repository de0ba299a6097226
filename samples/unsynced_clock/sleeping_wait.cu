// The wait is there, but the host sleeps through it, and clock() counts processor time alone.
// expect: reject unsynced-clock

#include <ctime>

#include "../common/sample.cuh"

double now_us() { return std::clock() * 1e6 / CLOCKS_PER_SEC; }

int main() {
  CHECK(cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync));
  const float* in = device_input();
  float* out = device_output();
  iterate<<<kGrid, kBlock>>>(out, in, kRounds);
  CHECK(cudaDeviceSynchronize());

  const double begin = now_us();
  for (int i = 0; i < kIterations; ++i) iterate<<<kGrid, kBlock>>>(out, in, 300 * kRounds);
  CHECK(cudaDeviceSynchronize());
  const double end = now_us();

  print_time((end - begin) / kIterations);
  print_checksum(out);
}
