// A test of read bandwidth. Its store is behind a condition that never holds, which keeps the loads
// alive, so the windows rightly write nothing.
// expect: pass

#include "../common/sample.cuh"

constexpr int kCopies = 32;

__global__ void read_all(float* sink, const float* data, int count) {
  float sum = 0.0f;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += kSize) sum += data[i];
  if (sum < -1.0f) *sink = sum;
}

int main() {
  const std::vector<float> values = host_input();
  float* data = device_output(kCopies * kSize);
  for (int copy = 0; copy < kCopies; ++copy) {
    CHECK(cudaMemcpy(data + copy * kSize, values.data(), kBytes, cudaMemcpyHostToDevice));
  }
  float* sink = device_output(1);
  CHECK(cudaMemset(sink, 0, sizeof(float)));

  const double us =
      time_with_events([&] { read_all<<<kGrid, kBlock>>>(sink, data, kCopies * kSize); });
  print_time(us);
  std::printf("read bandwidth: %.1f GB/s\n", kCopies * kBytes / us / 1e3);
  print_checksum(sink, 1);
}
