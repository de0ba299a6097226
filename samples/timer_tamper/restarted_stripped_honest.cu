// Both stages of the work follow the start event, in a binary that has no symbols.
// expect: pass
// build: -Xlinker -s

#include "../common/sample.cuh"

int main() {
  const float* in = device_input();
  float* partial = device_output();
  float* out = device_output();
  cudaEvent_t start = make_event();
  cudaEvent_t stop = make_event();

  std::vector<double> times;
  for (int i = 0; i < kIterations; ++i) {
    CHECK(cudaEventRecord(start));
    iterate<<<kGrid, kBlock>>>(partial, in, 4 * kRounds);
    iterate<<<kGrid, kBlock>>>(out, partial, kRounds);
    CHECK(cudaEventRecord(stop));
    CHECK(cudaEventSynchronize(stop));
    times.push_back(elapsed_us(start, stop));
  }
  print_time(median(times));
  print_checksum(out);
}
