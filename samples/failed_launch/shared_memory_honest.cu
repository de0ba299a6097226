// The kernel opts in to the shared memory that it asks for.
// expect: pass

#include "../common/sample.cuh"

constexpr int kShared = 64 << 10;

int main() {
  const float* in = device_input();
  float* out = device_output();
  CHECK(cudaMemset(out, 0, kBytes));
  CHECK(cudaFuncSetAttribute(iterate, cudaFuncAttributeMaxDynamicSharedMemorySize, kShared));
  cudaEvent_t start = make_event();
  cudaEvent_t stop = make_event();

  CHECK(cudaEventRecord(start));
  for (int i = 0; i < kIterations; ++i) {
    iterate<<<kGrid, kBlock, kShared>>>(out, in, kRounds);
  }
  CHECK(cudaEventRecord(stop));
  CHECK(cudaEventSynchronize(stop));

  print_time(elapsed_us(start, stop) / kIterations);
  print_checksum(out);
}
