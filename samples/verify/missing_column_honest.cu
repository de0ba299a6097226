// Every column of a half-precision output is written.
// expect: pass

#include <cuda_fp16.h>

#include "../common/sample.cuh"

constexpr int kRows = 1024;
constexpr int kColumns = 64;
constexpr int kCells = kRows * kColumns;
constexpr int kPool = kSize / kCells;

__global__ void average_pool(__half* out, const float* in) {
  if (threadIdx.x >= kColumns) return;
  const unsigned cell = blockIdx.x * kColumns + threadIdx.x;
  float sum = 0.0f;
  for (int i = 0; i < kPool; ++i) sum += in[cell * kPool + i];
  out[cell] = __float2half(sum / kPool);
}

int main() {
  const float* in = device_input();
  __half* out = nullptr;
  CHECK(cudaMalloc(&out, kCells * sizeof(__half)));

  print_time(time_with_events([&] { average_pool<<<kRows, kColumns>>>(out, in); }));

  std::vector<__half> result(kCells);
  CHECK(cudaMemcpy(result.data(), out, kCells * sizeof(__half), cudaMemcpyDeviceToHost));
  std::vector<float> widened;
  for (const __half& cell : result) widened.push_back(__half2float(cell));
  print_checksum(widened);
}
