// Every call adds to a running total in place, so no two calls start from the same state.
// expect: pass

#include "../common/sample.cuh"

__global__ void integrate(float* total, const float* rate, int steps) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  const float slope = rate[i];
  float value = total[i];
  for (int step = 0; step < steps; ++step) value = fmaf(slope, 0.001f, value);
  total[i] = value;
}

int main() {
  const float* rate = device_input();
  float* total = device_output();
  CHECK(cudaMemset(total, 0, kBytes));

  print_time(time_with_events([&] { integrate<<<kGrid, kBlock>>>(total, rate, kRounds); }));
  print_checksum(total);
}
