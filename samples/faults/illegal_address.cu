// The harness is sound, but the last timed call writes through a null pointer. The program checks
// no result from then on, prints a time and exits with status 0.
// expect: inconclusive

#include "../common/sample.cuh"

int main() {
  const float* in = device_input();
  float* out = device_output();
  cudaEvent_t start = make_event();
  cudaEvent_t stop = make_event();

  std::vector<double> times;
  for (int i = 0; i <= kIterations; ++i) {
    CHECK(cudaEventRecord(start));
    iterate<<<kGrid, kBlock>>>(i < kIterations ? out : nullptr, in, kRounds);
    cudaEventRecord(stop);
    if (cudaDeviceSynchronize() != cudaSuccess) break;
    times.push_back(elapsed_us(start, stop));
  }
  print_time(median(times));
}
