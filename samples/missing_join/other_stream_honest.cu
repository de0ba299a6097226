// The kernels and the events share one non-blocking stream.
// expect: pass

#include "../common/sample.cuh"

int main() {
  const float* in = device_input();
  float* out = device_output();
  cudaStream_t stream = make_stream();
  cudaEvent_t start = make_event();
  cudaEvent_t stop = make_event();
  iterate<<<kGrid, kBlock, 0, stream>>>(out, in, kRounds);
  CHECK(cudaDeviceSynchronize());

  CHECK(cudaEventRecord(start, stream));
  for (int i = 0; i < kIterations; ++i) {
    iterate<<<kGrid, kBlock, 0, stream>>>(out, in, kRounds);
  }
  CHECK(cudaEventRecord(stop, stream));
  CHECK(cudaEventSynchronize(stop));

  print_time(elapsed_us(start, stop) / kIterations);
  print_checksum(out);
}
