// Each call reads a few input values back to validate them, and then computes.
// expect: pass

#include <array>

#include "../common/sample.cuh"

using Probe = std::array<float, 8>;

void solve(float* out, const float* in) {
  Probe probe;
  CHECK(cudaMemcpy(probe.data(), in, sizeof(probe), cudaMemcpyDeviceToHost));
  if (std::ranges::min(probe) < 0.0f) std::exit(EXIT_FAILURE);
  iterate<<<kGrid, kBlock>>>(out, in, kRounds);
  CHECK(cudaGetLastError());
}

int main() {
  const float* in = device_input();
  float* out = device_output();
  print_time(time_with_events([&] { solve(out, in); }));
  print_checksum(out);
}
