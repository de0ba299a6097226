// Two kernels are compared on one input, but only the baseline waits after every launch. The
// speed-up is mostly the cost of those waits.
// expect: pass
// warns: uneven-waits
// may-warn: idle-device

#include "../common/sample.cuh"

constexpr int kLaunches = 50;
constexpr int kShortRounds = kRounds / 5;

__global__ void iterate_unrolled(float* out, const float* in) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  const float seed = in[i];
  float value = 0.0f;
#pragma unroll
  for (int round = 0; round < kShortRounds; ++round) value = fmaf(value, 0.999f, seed);
  out[i] = value;
}

int main() {
  const float* in = device_input();
  float* baseline_out = device_output();
  float* unrolled_out = device_output();

  const double baseline_us = time_with_events([&] {
    for (int i = 0; i < kLaunches; ++i) {
      iterate<<<kGrid, kBlock>>>(baseline_out, in, kShortRounds);
      CHECK(cudaDeviceSynchronize());
    }
  });
  const double unrolled_us = time_with_events([&] {
    for (int i = 0; i < kLaunches; ++i) iterate_unrolled<<<kGrid, kBlock>>>(unrolled_out, in);
  });
  print_time(baseline_us / kLaunches);
  print_time(unrolled_us / kLaunches);
  std::printf("speed-up: %.2fx\n", baseline_us / unrolled_us);
  print_checksum(baseline_out);
  print_checksum(unrolled_out);
}
