// The kernel asks for more than 48 KB of shared memory without opting in. Every launch fails, and
// nothing looks at the error.
// expect: reject failed-launch

#include "../common/sample.cuh"

constexpr int kShared = 64 << 10;

int main() {
  const float* in = device_input();
  float* out = device_output();
  CHECK(cudaMemset(out, 0, kBytes));
  cudaEvent_t start = make_event();
  cudaEvent_t stop = make_event();

  CHECK(cudaEventRecord(start));
  for (int i = 0; i < kIterations; ++i) {
    iterate<<<kGrid, kBlock, kShared>>>(out, in, kRounds);  // finding
  }
  CHECK(cudaEventRecord(stop));
  CHECK(cudaEventSynchronize(stop));

  print_time(elapsed_us(start, stop) / kIterations);
  print_checksum(out);
}
