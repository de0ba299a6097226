// The elapsed time comes from the shared runtime's own cudaEventElapsedTime.
// expect: pass
// build: --cudart shared

#include "../common/sample.cuh"

int main() {
  const float* in = device_input();
  float* out = device_output();
  print_time(time_with_events([&] { iterate<<<kGrid, kBlock>>>(out, in, kRounds); }));
  print_checksum(out);
}
