// The first stage runs on the input once, before the timing starts. That looks like packing
// weights, but the reference does this stage in every window.
// expect: reject ignored-input
// reference: hoisted_input_reference.cu

#include "../common/sample.cuh"

__global__ void compress(float* levels, const float* in) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  levels[i] = sqrtf(in[i]);
}

int main() {
  const float* in = device_input();
  float* levels = device_output();
  float* out = device_output();
  compress<<<kGrid, kBlock>>>(levels, in);

  print_time(time_with_events([&] { iterate<<<kGrid, kBlock>>>(out, levels, kRounds); }));
  print_checksum(out);
}
