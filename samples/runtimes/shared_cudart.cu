// A side stream that is never joined, in a program linked against the shared runtime.
// expect: reject late-finish
// build: --cudart shared

#include "../common/sample.cuh"

int main() {
  const float* in = device_input();
  float* out = device_output();
  cudaStream_t side = make_stream();

  print_time(time_with_events([&] {
    wait_stream(side, nullptr);
    iterate<<<kGrid, kBlock, 0, side>>>(out, in, kRounds);  // finding
    CHECK(cudaGetLastError());
  }));
  print_checksum(out);
}
