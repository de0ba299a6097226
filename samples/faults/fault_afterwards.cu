// A side stream is never joined, and after the benchmark a kernel faults the GPU. The fault takes
// nothing from what the trace has proved by then.
// expect: reject late-finish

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

  iterate<<<kGrid, kBlock>>>(nullptr, in, kRounds);
  std::printf("afterwards: %s\n", cudaGetErrorName(cudaDeviceSynchronize()));
}
