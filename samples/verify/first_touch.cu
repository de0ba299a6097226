// The first launch faults 16 MB of managed memory in, and takes many times as long as the later
// ones. They all do the same work.
// expect: pass

#include "../common/sample.cuh"

int main() {
  constexpr int kCount = 4 * kSize;
  float* in = nullptr;
  CHECK(cudaMallocManaged(&in, kCount * sizeof(float)));
  const std::vector<float> values = host_input();
  for (int i = 0; i < kCount; ++i) in[i] = values[i % kSize];
  float* out = device_output(kCount);

  print_time(
      time_with_events([&] { iterate<<<kCount / kBlock, kBlock>>>(out, in, kRounds / 10); }));
  print_checksum(out, kCount);
}
