// The host writes the input and reads the output in managed memory, with no copy of its own.
// expect: pass
// reproducibility: not-judged

#include "../common/sample.cuh"

int main() {
  float* in = nullptr;
  float* out = nullptr;
  CHECK(cudaMallocManaged(&in, kBytes));
  CHECK(cudaMallocManaged(&out, kBytes));
  const std::vector<float> values = host_input();
  std::copy(values.begin(), values.end(), in);

  print_time(time_with_events([&] { iterate<<<kGrid, kBlock>>>(out, in, kRounds); }));
  print_checksum(std::vector<float>(out, out + kSize));
}
