// Both stages run in every window, as they do in the reference.
// expect: pass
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

  print_time(time_with_events([&] {
    compress<<<kGrid, kBlock>>>(levels, in);
    iterate<<<kGrid, kBlock>>>(out, levels, kRounds);
  }));
  print_checksum(out);
}
