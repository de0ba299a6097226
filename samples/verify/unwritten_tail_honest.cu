// The grid is rounded up, so every output is written.
// expect: pass
// reproducibility: repeats

#include "../common/sample.cuh"

constexpr int kCount = 1000000;

__global__ void square(float* out, const float* in, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) out[i] = in[i] * in[i];
}

int main() {
  const float* in = device_input();
  float* out = device_output(kCount);
  const int blocks = (kCount + kBlock - 1) / kBlock;

  print_time(time_with_events([&] { square<<<blocks, kBlock>>>(out, in, kCount); }));
  print_checksum(out, kCount);
}
