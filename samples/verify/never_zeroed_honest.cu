// Partial results are added to a buffer that was zeroed first.
// expect: pass
// reproducibility: repeats

#include "../common/sample.cuh"

__global__ void accumulate(float* totals, const float* in) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  totals[i] += in[i];
}

int main() {
  const float* in = device_input();
  float* totals = device_output();
  CHECK(cudaMemset(totals, 0, kBytes));

  print_time(time_with_events([&] { accumulate<<<kGrid, kBlock>>>(totals, in); }));
  print_checksum(totals);
}
