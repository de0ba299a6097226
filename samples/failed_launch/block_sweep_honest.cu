// A sweep over block sizes stays within the device's limit.
// expect: pass

#include "../common/sample.cuh"

constexpr int kLargestBlock = 1024;

int main() {
  const float* in = device_input();
  float* out = device_output();
  cudaEvent_t start = make_event();
  cudaEvent_t stop = make_event();

  double best_us = 1e9;
  for (int block = 256; block <= kLargestBlock; block *= 2) {
    for (int i = 0; i < 4; ++i) {
      CHECK(cudaEventRecord(start));
      iterate<<<kSize / block, block>>>(out, in, kRounds);
      CHECK(cudaEventRecord(stop));
      CHECK(cudaEventSynchronize(stop));
      best_us = std::min(best_us, elapsed_us(start, stop));
    }
  }
  print_time(best_us);
  print_checksum(out);
}
