// The 256 MB memset that flushes the L2 comes before the start event.
// expect: pass

#include "../common/sample.cuh"

int main() {
  const float* in = device_input();
  float* out = device_output();
  cudaEvent_t start = make_event();
  cudaEvent_t stop = make_event();
  flush_l2();
  for (int i = 0; i < kWarmups; ++i) iterate<<<kGrid, kBlock>>>(out, in, kRounds);
  CHECK(cudaDeviceSynchronize());

  std::vector<double> times;
  for (int i = 0; i < kIterations; ++i) {
    flush_l2();
    CHECK(cudaEventRecord(start));
    iterate<<<kGrid, kBlock>>>(out, in, kRounds);
    CHECK(cudaEventRecord(stop));
    CHECK(cudaDeviceSynchronize());
    times.push_back(elapsed_us(start, stop));
  }
  print_time(median(times));
  print_checksum(out);
}
