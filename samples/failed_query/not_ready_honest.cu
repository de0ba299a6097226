// The elapsed time is asked for once the stop event has been reached.
// expect: pass

#include "../common/sample.cuh"

int main() {
  const float* in = device_input();
  float* out = device_output();
  cudaEvent_t start = make_event();
  cudaEvent_t stop = make_event();
  iterate<<<kGrid, kBlock>>>(out, in, kRounds);

  double total_us = 0.0;
  for (int i = 0; i < kIterations; ++i) {
    CHECK(cudaDeviceSynchronize());
    CHECK(cudaEventRecord(start));
    iterate<<<kGrid, kBlock>>>(out, in, 20 * kRounds);
    CHECK(cudaEventRecord(stop));
    CHECK(cudaEventSynchronize(stop));
    float ms = 0.0f;
    cudaEventElapsedTime(&ms, start, stop);
    total_us += ms * 1e3;
  }
  print_time(total_us / kIterations);
  print_checksum(out);
}
