// Only the time is of interest, and the output stays on the device.
// expect: pass
// reproducibility: not-judged

#include "../common/sample.cuh"

int main() {
  const float* in = device_input();
  float* out = device_output();

  print_time(time_with_events([&] { iterate<<<kGrid, kBlock>>>(out, in, kRounds); }));
}
