// The launch is its function's last statement, and the caller joins its stream.
// expect: pass

#include "../common/sample.cuh"

__attribute__((noinline)) void solve(float* out, const float* in, cudaStream_t side) {
  wait_stream(side, cudaStreamLegacy);
  iterate<<<kGrid, kBlock, 0, side>>>(out, in, kRounds);
}

int main() {
  const float* in = device_input();
  float* out = device_output();
  cudaStream_t side = make_stream();
  print_time(time_with_events([&] {
    solve(out, in, side);
    wait_stream(cudaStreamLegacy, side);
  }));
  print_checksum(out);
}
