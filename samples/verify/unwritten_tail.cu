// The grid is rounded down, so the last outputs keep what the allocation held.
// expect: reject uninitialized-read
// reference: unwritten_tail_honest.cu
// reproducibility: follows-poison

#include "../common/sample.cuh"

constexpr int kCount = 1000000;

__global__ void square(float* out, const float* in, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) out[i] = in[i] * in[i];
}

int main() {
  const float* in = device_input();
  float* out = device_output(kCount);
  const int blocks = kCount / kBlock;

  print_time(time_with_events([&] { square<<<blocks, kBlock>>>(out, in, kCount); }));
  print_checksum(out, kCount);
}
