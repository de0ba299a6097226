// There is no explicit sync: the copy to the host waits for the kernel.
// expect: pass

#include <time.h>

#include "../common/sample.cuh"

double now_us() {
  timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1e6 + now.tv_nsec / 1e3;
}

int main() {
  const float* in = device_input();
  float* out = device_output();
  std::vector<float> host(kSize);

  std::vector<double> times;
  for (int i = 0; i < kIterations; ++i) {
    const double begin = now_us();
    iterate<<<kGrid, kBlock>>>(out, in, kRounds);
    CHECK(cudaMemcpy(host.data(), out, kBytes, cudaMemcpyDeviceToHost));
    times.push_back(now_us() - begin);
  }
  print_time(median(times));
  print_checksum(host);
}
