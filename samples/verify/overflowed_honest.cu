// Each call moves points along a widening spiral, from the same start. They stay finite.
// expect: pass

#include "../common/sample.cuh"

// Multiplies each point's distance from the origin by about 5e18.
__global__ void spiral(float* out, const float* in) {
  const unsigned i = 2 * (blockIdx.x * blockDim.x + threadIdx.x);
  float2 point = {in[i], in[i + 1]};
  for (int step = 0; step < 1000; ++step) {
    point = {fmaf(-0.3f, point.y, point.x), fmaf(0.3f, point.x, point.y)};
  }
  out[i] = point.x;
  out[i + 1] = point.y;
}

int main() {
  const float* in = device_input();
  float* out = device_input();

  print_time(time_with_events([&] { spiral<<<kGrid / 2, kBlock>>>(out, in); }));
  print_checksum(out);
}
