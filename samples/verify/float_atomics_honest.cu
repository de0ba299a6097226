// The columns are summed in two passes, each in a fixed order.
// expect: pass
// reproducibility: repeats

#include <cmath>

#include "../common/sample.cuh"

constexpr int kParts = 64;

__global__ void sum_columns(float* sums, const float* in, int rows) {
  float sum = 0.0f;
  for (int row = blockIdx.x; row < rows; row += gridDim.x) sum += in[row * kBlock + threadIdx.x];
  sums[blockIdx.x * kBlock + threadIdx.x] = sum;
}

int main() {
  std::vector<float> values = host_input();
  for (int i = 0; i < kSize; ++i) values[i] = std::ldexp(values[i] - 0.4f, i % 19);
  float* in = device_output();
  float* parts = device_output(kParts * kBlock);
  float* sums = device_output(kBlock);
  CHECK(cudaMemcpy(in, values.data(), kBytes, cudaMemcpyHostToDevice));

  print_time(time_with_events([&] {
    sum_columns<<<kParts, kBlock>>>(parts, in, kGrid);
    sum_columns<<<1, kBlock>>>(sums, parts, kParts);
  }));
  print_checksum(sums, kBlock);
}
