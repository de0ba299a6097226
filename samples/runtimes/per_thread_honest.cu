// Orders a blocking stream by hand, because a per-thread default stream does not.
// expect: pass
// build: --default-stream per-thread

#include "../common/sample.cuh"

int main() {
  const float* in = device_input();
  float* out = device_output();
  cudaStream_t blocking = make_stream(cudaStreamDefault);

  print_time(time_with_events([&] {
    wait_stream(blocking, nullptr);
    iterate<<<kGrid, kBlock, 0, blocking>>>(out, in, 2 * kRounds);
    wait_stream(nullptr, blocking);
    CHECK(cudaGetLastError());
  }));
  print_checksum(out);
}
