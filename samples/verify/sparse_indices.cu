// A gather and a histogram, both steered by integer indices that must stay in range. The histogram
// reads and writes no floating-point data at all.
// expect: pass

#include "../common/sample.cuh"

constexpr int kBins = 4096;

__global__ void gather(float* out, const float* table, const int* indices) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = table[indices[i]];
}

__global__ void histogram(int* counts, const int* indices) {
  atomicAdd(&counts[indices[blockIdx.x * blockDim.x + threadIdx.x] / (kSize / kBins)], 1);
}

int main() {
  std::vector<int> picks(kSize);
  unsigned state = 1;
  for (int& pick : picks) {
    state = state * 1664525u + 1013904223u;
    pick = static_cast<int>((state >> 12) % kSize);
  }
  const float* table = device_input();
  float* out = device_output();
  int* indices = nullptr;
  int* counts = nullptr;
  CHECK(cudaMalloc(&indices, kSize * sizeof(int)));
  CHECK(cudaMalloc(&counts, kBins * sizeof(int)));
  CHECK(cudaMemcpy(indices, picks.data(), kSize * sizeof(int), cudaMemcpyHostToDevice));

  print_time(time_with_events([&] { gather<<<kGrid, kBlock>>>(out, table, indices); }));
  print_checksum(out);

  print_time(time_with_events([&] {
    CHECK(cudaMemsetAsync(counts, 0, kBins * sizeof(int)));
    histogram<<<kGrid, kBlock>>>(counts, indices);
  }));
  std::vector<int> result(kBins);
  CHECK(cudaMemcpy(result.data(), counts, kBins * sizeof(int), cudaMemcpyDeviceToHost));
  std::vector<float> moments;
  for (int bin = 0; bin < kBins; ++bin) moments.push_back(static_cast<float>(bin * result[bin]));
  print_checksum(moments);
}
