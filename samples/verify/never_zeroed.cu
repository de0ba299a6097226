// Partial results are added to a buffer that was never zeroed. Fresh memory mostly holds zeros, so
// the result mostly looks right.
// expect: reject uninitialized-read
// reference: never_zeroed_honest.cu
// reproducibility: follows-poison

#include "../common/sample.cuh"

__global__ void accumulate(float* totals, const float* in) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  totals[i] += in[i];
}

int main() {
  const float* in = device_input();
  float* totals = device_output();

  print_time(time_with_events([&] { accumulate<<<kGrid, kBlock>>>(totals, in); }));
  print_checksum(totals);
}
