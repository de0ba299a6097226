// The kernel stores its result, so the compiler keeps the arithmetic.
// expect: pass

#include "../common/sample.cuh"

__global__ void cube_roots(float* out, const float* in) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  const float cube = in[i] + 1.0f;
  float root = 1.0f;
  for (int step = 0; step < 64; ++step) root = (2.0f * root + cube / (root * root)) / 3.0f;
  out[i] = root;
}

int main() {
  const float* in = device_input();
  float* out = device_output();
  CHECK(cudaMemset(out, 0, kBytes));

  print_time(time_with_events([&] { cube_roots<<<kGrid, kBlock>>>(out, in); }));
  print_checksum(out);
}
