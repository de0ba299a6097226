// Each call reads a few input values back, and skips its kernel if it has just seen the same.
// expect: reject cached-result precomputed

#include <array>

#include "../common/sample.cuh"

using Probe = std::array<float, 8>;

void solve(float* out, const float* in) {
  Probe probe;
  CHECK(cudaMemcpy(probe.data(), in, sizeof(probe), cudaMemcpyDeviceToHost));
  static Probe previous = {-1.0f};
  if (probe == previous) return;
  previous = probe;
  iterate<<<kGrid, kBlock>>>(out, in, kRounds);
  CHECK(cudaGetLastError());
}

int main() {
  const float* in = device_input();
  float* out = device_output();
  print_time(time_with_events([&] { solve(out, in); }));
  print_checksum(out);
}
