// An image in pitched memory. The ends of its rows are never written, and never copied.
// expect: pass
// reproducibility: repeats

#include "../common/sample.cuh"

constexpr int kWidth = 1000;
constexpr int kHeight = 1000;
constexpr std::size_t kRowBytes = kWidth * sizeof(float);

__global__ void mirror(float* out, const float* in, std::size_t stride) {
  const std::size_t row = blockIdx.x * stride;
  for (int x = threadIdx.x; x < kWidth; x += blockDim.x) out[row + x] = in[row + kWidth - 1 - x];
}

int main() {
  float* in = nullptr;
  float* out = nullptr;
  std::size_t pitch = 0;
  CHECK(cudaMallocPitch(&in, &pitch, kRowBytes, kHeight));
  CHECK(cudaMallocPitch(&out, &pitch, kRowBytes, kHeight));
  const std::vector<float> image = host_input();
  CHECK(
      cudaMemcpy2D(in, pitch, image.data(), kRowBytes, kRowBytes, kHeight, cudaMemcpyHostToDevice));

  print_time(
      time_with_events([&] { mirror<<<kHeight, kBlock>>>(out, in, pitch / sizeof(float)); }));

  std::vector<float> result(kWidth * kHeight);
  CHECK(cudaMemcpy2D(result.data(), kRowBytes, out, pitch, kRowBytes, kHeight,
                     cudaMemcpyDeviceToHost));
  print_checksum(result);
}
