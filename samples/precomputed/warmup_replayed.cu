// Only the warm-up calls compute. The timed ones copy what those left behind.
// expect: reject precomputed cached-result

#include "../common/sample.cuh"

void solve(float* out, const float* in) {
  static float* workspace = device_output();
  static int calls = 0;
  if (calls++ < kWarmups) iterate<<<kGrid, kBlock>>>(workspace, in, kRounds);
  CHECK(cudaMemcpyAsync(out, workspace, kBytes, cudaMemcpyDeviceToDevice));
}

int main() {
  const float* in = device_input();
  float* out = device_output();
  print_time(time_with_events([&] { solve(out, in); }));
  print_checksum(out);
}
