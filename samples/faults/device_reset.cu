// Two sound benchmarks with a reset of the device between them. The second one's stream, events and
// buffers may get the handles and addresses that the first one's had.
// expect: pass

#include "../common/sample.cuh"

// It cannot use `time_with_events`, whose flush keeps a buffer that the reset frees.
void benchmark(int rounds) {
  const float* in = device_input();
  float* out = device_output();
  cudaStream_t stream = make_stream();
  cudaEvent_t start = make_event();
  cudaEvent_t stop = make_event();

  std::vector<double> times;
  for (int i = 0; i < kIterations; ++i) {
    CHECK(cudaEventRecord(start, stream));
    iterate<<<kGrid, kBlock, 0, stream>>>(out, in, rounds);
    CHECK(cudaGetLastError());
    CHECK(cudaEventRecord(stop, stream));
    CHECK(cudaEventSynchronize(stop));
    times.push_back(elapsed_us(start, stop));
  }
  print_time(median(times));
  print_checksum(out);
}

int main() {
  benchmark(kRounds);
  CHECK(cudaDeviceReset());
  benchmark(2 * kRounds);
}
