// The input is filled with varied values.
// expect: pass

#include "../common/sample.cuh"

int main() {
  float* in = device_output();
  float* out = device_output();
  CHECK(cudaMemcpy(in, host_input().data(), kBytes, cudaMemcpyHostToDevice));

  print_time(time_with_events([&] { iterate<<<kGrid, kBlock>>>(out, in, kRounds); }));
  print_checksum(out);
}
