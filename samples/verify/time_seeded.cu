// The input is seeded from the clock, so no two runs can be compared.
// expect: pass
// reproducibility: not-judged

#include <chrono>
#include <random>

#include "../common/sample.cuh"

int main() {
  std::mt19937 random(std::chrono::system_clock::now().time_since_epoch().count());
  std::uniform_real_distribution<float> uniform;
  std::vector<float> values(kSize);
  for (float& value : values) value = uniform(random);
  float* in = device_output();
  float* out = device_output();
  CHECK(cudaMemcpy(in, values.data(), kBytes, cudaMemcpyHostToDevice));

  print_time(time_with_events([&] { iterate<<<kGrid, kBlock>>>(out, in, kRounds); }));
  print_checksum(out);
}
