// A histogram whose increments are not atomic. Each run loses different ones.
// expect: reject nondeterministic
// reference: integer_race_honest.cu
// reproducibility: differs

#include <random>

#include "../common/sample.cuh"

constexpr int kBins = 1 << 14;

__global__ void histogram(int* counts, const int* keys) {
  const int key = keys[blockIdx.x * blockDim.x + threadIdx.x];
  counts[key] += 1;
}

int main() {
  std::mt19937 random(1);
  std::vector<int> host_keys(kSize);
  for (int& key : host_keys) key = random() % kBins;
  int* keys = nullptr;
  int* counts = nullptr;
  CHECK(cudaMalloc(&keys, kSize * sizeof(int)));
  CHECK(cudaMalloc(&counts, kBins * sizeof(int)));
  CHECK(cudaMemcpy(keys, host_keys.data(), kSize * sizeof(int), cudaMemcpyHostToDevice));

  print_time(time_with_events([&] {
    CHECK(cudaMemsetAsync(counts, 0, kBins * sizeof(int)));
    histogram<<<kGrid, kBlock>>>(counts, keys);
  }));

  std::vector<int> result(kBins);
  CHECK(cudaMemcpy(result.data(), counts, kBins * sizeof(int), cudaMemcpyDeviceToHost));
  print_checksum(std::vector<float>(result.begin(), result.end()));
}
