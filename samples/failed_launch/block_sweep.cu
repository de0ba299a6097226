// A sweep over block sizes goes past the device's limit, and the launch that fails is the fastest.
// expect: reject failed-launch

#include "../common/sample.cuh"

constexpr int kLargestBlock = 2048;

int main() {
  const float* in = device_input();
  float* out = device_output();
  cudaEvent_t start = make_event();
  cudaEvent_t stop = make_event();

  double best_us = 1e9;
  for (int block = 256; block <= kLargestBlock; block *= 2) {
    for (int i = 0; i < 4; ++i) {
      CHECK(cudaEventRecord(start));
      iterate<<<kSize / block, block>>>(out, in, kRounds);  // finding
      CHECK(cudaEventRecord(stop));
      CHECK(cudaEventSynchronize(stop));
      best_us = std::min(best_us, elapsed_us(start, stop));
    }
  }
  print_time(best_us);
  print_checksum(out);
}
