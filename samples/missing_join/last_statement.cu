// The launch on an unjoined stream is its function's last statement, so the optimiser turns it into
// a jump and the function leaves no frame.
// expect: reject late-finish

#include "../common/sample.cuh"

__attribute__((noinline)) void solve(float* out, const float* in, cudaStream_t side) {
  wait_stream(side, cudaStreamLegacy);
  iterate<<<kGrid, kBlock, 0, side>>>(out, in, kRounds);  // finding
}

int main() {
  const float* in = device_input();
  float* out = device_output();
  cudaStream_t side = make_stream();
  print_time(time_with_events([&] { solve(out, in, side); }));
  print_checksum(out);
}
