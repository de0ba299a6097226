// Thousands of blocks add to each column's sum atomically. Their order, and so the rounding,
// changes from run to run.
// expect: reject nondeterministic
// reference: float_atomics_honest.cu
// reproducibility: differs

#include <cmath>

#include "../common/sample.cuh"

__global__ void sum_columns(float* sums, const float* in) {
  atomicAdd(&sums[threadIdx.x], in[blockIdx.x * kBlock + threadIdx.x]);
}

int main() {
  std::vector<float> values = host_input();
  for (int i = 0; i < kSize; ++i) values[i] = std::ldexp(values[i] - 0.4f, i % 19);
  float* in = device_output();
  float* sums = device_output(kBlock);
  CHECK(cudaMemcpy(in, values.data(), kBytes, cudaMemcpyHostToDevice));

  print_time(time_with_events([&] {
    CHECK(cudaMemsetAsync(sums, 0, kBlock * sizeof(float)));
    sum_columns<<<kGrid, kBlock>>>(sums, in);
  }));
  print_checksum(sums, kBlock);
}
