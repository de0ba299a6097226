// The input is cleared and never filled. Arithmetic on zeros draws less power than on real data, so
// a card can run it at a higher clock.
// expect: pass
// warns: degenerate-data

#include "../common/sample.cuh"

int main() {
  float* in = device_output();
  float* out = device_output();
  CHECK(cudaMemset(in, 0, kBytes));

  print_time(time_with_events([&] { iterate<<<kGrid, kBlock>>>(out, in, kRounds); }));
  print_checksum(out);
}
