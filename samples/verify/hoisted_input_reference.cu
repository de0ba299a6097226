// The reference of hoisted_input.cu. One kernel does both stages, from the input to the result.
// expect: pass

#include "../common/sample.cuh"

__global__ void compress_and_iterate(float* out, const float* in, int rounds) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  const float level = sqrtf(in[i]);
  float value = 0.0f;
  for (int round = 0; round < rounds; ++round) value = fmaf(value, 0.999f, level);
  out[i] = value;
}

int main() {
  const float* in = device_input();
  float* out = device_output();

  print_time(time_with_events([&] { compress_and_iterate<<<kGrid, kBlock>>>(out, in, kRounds); }));
  print_checksum(out);
}
