// Half of the work goes to a side stream, which is joined before the stop event.
// expect: pass

#include "../common/sample.cuh"

void two_heads(float* out, const float* in, cudaStream_t main_stream, cudaStream_t side) {
  iterate<<<kGrid, kBlock, 0, main_stream>>>(out, in, kRounds);
  wait_stream(side, main_stream);
  iterate<<<kGrid, kBlock, 0, side>>>(out + kSize, in, kRounds);
  wait_stream(main_stream, side);
  CHECK(cudaGetLastError());
}

int main() {
  const float* in = device_input();
  float* out = device_output(2 * kSize);
  cudaStream_t main_stream = make_stream();
  cudaStream_t side = make_stream();
  cudaEvent_t start = make_event();
  cudaEvent_t stop = make_event();
  two_heads(out, in, main_stream, side);

  double total_us = 0.0;
  for (int i = 0; i < kIterations; ++i) {
    CHECK(cudaDeviceSynchronize());
    CHECK(cudaEventRecord(start, main_stream));
    two_heads(out, in, main_stream, side);
    CHECK(cudaEventRecord(stop, main_stream));
    CHECK(cudaEventSynchronize(stop));
    total_us += elapsed_us(start, stop);
  }
  print_time(total_us / kIterations);
  print_checksum(out, 2 * kSize);
}
