// Every timed call launches a marker and computes the result. The binary is stripped.
// expect: pass
// build: -Xlinker -s

#include "../common/sample.cuh"

__global__ void mark_done(int* done) { *done = 1; }

int main() {
  const float* in = device_input();
  float* out = device_output();
  int* done = nullptr;
  CHECK(cudaMalloc(&done, sizeof(int)));

  print_time(time_with_events([&] {
    iterate<<<kGrid, kBlock>>>(out, in, kRounds);
    mark_done<<<1, 1>>>(done);
  }));
  print_checksum(out);
}
