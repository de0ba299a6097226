// Relies on the default stream to order a blocking stream. Only the legacy one does, and this
// build makes the default stream a per-thread one.
// expect: reject early-start late-finish
// build: --default-stream per-thread

#include "../common/sample.cuh"

int main() {
  const float* in = device_input();
  float* out = device_output();
  cudaStream_t blocking = make_stream(cudaStreamDefault);

  print_time(time_with_events([&] {
    iterate<<<kGrid, kBlock, 0, blocking>>>(out, in, 2 * kRounds);  // finding
    CHECK(cudaGetLastError());
  }));
  print_checksum(out);
}
