// The host sleeps through the wait, and a wall clock keeps counting.
// expect: pass

#include <ctime>

#include "../common/sample.cuh"

double now_us() {
  timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1e6 + now.tv_nsec / 1e3;
}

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
