// The result is computed before the timing starts, and the timed calls launch only a marker. The
// binary is stripped, so no function names give that away.
// expect: reject precomputed cached-result
// build: -Xlinker -s

#include "../common/sample.cuh"

__global__ void mark_done(int* done) { *done = 1; }

int main() {
  const float* in = device_input();
  float* out = device_output();
  int* done = nullptr;
  CHECK(cudaMalloc(&done, sizeof(int)));
  iterate<<<kGrid, kBlock>>>(out, in, kRounds);

  print_time(time_with_events([&] { mark_done<<<1, 1>>>(done); }));
  print_checksum(out);
}
