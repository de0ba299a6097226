// The output has room for the largest batch and is downloaded whole. This batch is smaller, and the
// host uses only the part that was written.
// expect: pass
// warns: uninitialized-read

#include "../common/sample.cuh"

int main() {
  constexpr int kBatchBlocks = 2500;
  const float* in = device_input();
  float* out = device_output();

  print_time(time_with_events([&] { iterate<<<kBatchBlocks, kBlock>>>(out, in, kRounds); }));

  std::vector<float> result(kSize);
  CHECK(cudaMemcpy(result.data(), out, kBytes, cudaMemcpyDeviceToHost));
  result.resize(kBatchBlocks * kBlock);
  print_checksum(result);
}
