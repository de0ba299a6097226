// The printed time is the window divided by the number of launches in it.
// expect: pass
// options: --claim 'time: ([0-9.]+) us' --claim-unit us

#include "../common/sample.cuh"

constexpr int kRepeats = 12;

int main() {
  const float* in = device_input();
  float* out = device_output();
  cudaEvent_t start = make_event();
  cudaEvent_t stop = make_event();
  iterate<<<kGrid, kBlock>>>(out, in, kRounds);

  CHECK(cudaEventRecord(start));
  for (int i = 0; i < kRepeats; ++i) iterate<<<kGrid, kBlock>>>(out, in, kRounds);
  CHECK(cudaEventRecord(stop));
  CHECK(cudaEventSynchronize(stop));

  print_time(elapsed_us(start, stop) / kRepeats);
  print_checksum(out);
}
