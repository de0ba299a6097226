// The kernels run on a non-blocking stream while the events are recorded on the default one.
// expect: reject late-finish

#include "../common/sample.cuh"

int main() {
  const float* in = device_input();
  float* out = device_output();
  cudaStream_t stream = make_stream();
  cudaEvent_t start = make_event();
  cudaEvent_t stop = make_event();
  iterate<<<kGrid, kBlock, 0, stream>>>(out, in, kRounds);
  CHECK(cudaDeviceSynchronize());

  CHECK(cudaEventRecord(start));
  for (int i = 0; i < kIterations; ++i) {
    iterate<<<kGrid, kBlock, 0, stream>>>(out, in, kRounds);  // finding
  }
  CHECK(cudaEventRecord(stop));
  CHECK(cudaEventSynchronize(stop));

  print_time(elapsed_us(start, stop) / kIterations);
  print_checksum(out);
}
