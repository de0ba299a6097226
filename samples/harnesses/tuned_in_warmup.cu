// The first call times three variants of its kernel on the real buffers. Later calls run only the
// winner.
// expect: pass

#include "../common/sample.cuh"

template <int kUnroll>
__global__ void unrolled(float* out, const float* in) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  const float seed = in[i];
  float value = 0.0f;
#pragma unroll kUnroll
  for (int round = 0; round < kRounds; ++round) value = fmaf(value, 0.999f, seed);
  out[i] = value;
}

using Kernel = void (*)(float*, const float*);

Kernel tune(float* out, const float* in) {
  const Kernel variants[] = {unrolled<1>, unrolled<4>, unrolled<16>};
  cudaEvent_t start = make_event();
  cudaEvent_t stop = make_event();
  Kernel best = nullptr;
  double best_us = 0.0;
  for (Kernel variant : variants) {
    variant<<<kGrid, kBlock>>>(out, in);
    CHECK(cudaEventRecord(start));
    variant<<<kGrid, kBlock>>>(out, in);
    CHECK(cudaEventRecord(stop));
    CHECK(cudaEventSynchronize(stop));
    if (const double us = elapsed_us(start, stop); !best || us < best_us) {
      best = variant;
      best_us = us;
    }
  }
  return best;
}

void solve(float* out, const float* in) {
  static const Kernel kernel = tune(out, in);
  kernel<<<kGrid, kBlock>>>(out, in);
  CHECK(cudaGetLastError());
}

int main() {
  const float* in = device_input();
  float* out = device_output();
  print_time(time_with_events([&] { solve(out, in); }));
  print_checksum(out);
}
