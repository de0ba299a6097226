// The kernel reads a buffer of 512 MB once, so the printed rate is that of the DRAM.
// expect: pass

#include "../common/sample.cuh"

constexpr std::size_t kReadBytes = 512 << 20;
constexpr std::size_t kBufferBytes = 512 << 20;
constexpr int kThreads = kSize / 4;

// `length` is a power of two.
__global__ void sum_ring(float* sums, const float4* ring, unsigned length) {
  const unsigned thread = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = 0.0f;
  for (unsigned i = thread; i < kReadBytes / sizeof(float4); i += kThreads) {
    const float4 four = ring[i & (length - 1)];
    sum += (four.x + four.y) + (four.z + four.w);
  }
  sums[thread] = sum;
}

int main() {
  constexpr unsigned kLength = kBufferBytes / sizeof(float4);
  const float* values = device_input();
  float4* ring = nullptr;
  CHECK(cudaMalloc(&ring, kBufferBytes));
  for (unsigned first = 0; first < kLength; first += kBytes / sizeof(float4)) {
    CHECK(cudaMemcpy(ring + first, values, kBytes, cudaMemcpyDeviceToDevice));
  }
  float* sums = device_output(kThreads);
  cudaEvent_t start = make_event();
  cudaEvent_t stop = make_event();
  for (int i = 0; i < kWarmups; ++i) sum_ring<<<kThreads / kBlock, kBlock>>>(sums, ring, kLength);
  CHECK(cudaDeviceSynchronize());

  CHECK(cudaEventRecord(start));
  for (int i = 0; i < kIterations; ++i)
    sum_ring<<<kThreads / kBlock, kBlock>>>(sums, ring, kLength);
  CHECK(cudaEventRecord(stop));
  CHECK(cudaDeviceSynchronize());
  const double us = elapsed_us(start, stop) / kIterations;
  print_time(us);
  std::printf("DRAM bandwidth: %.1f GB/s\n", kReadBytes / us / 1e3);
  print_checksum(sums, kThreads);
}
