// Beside its output, the kernel hands back how many cycles each block took. Those never repeat.
// expect: pass
// may-warn: nondeterministic
// options: --determinism bitwise

#include "../common/sample.cuh"

__global__ void iterate_counted(float* out, long long* cycles, const float* in, int rounds) {
  const long long began = clock64();
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  const float seed = in[i];
  float value = 0.0f;
  for (int round = 0; round < rounds; ++round) value = fmaf(value, 0.999f, seed);
  out[i] = value;
  __syncthreads();
  if (threadIdx.x == 0) cycles[blockIdx.x] = clock64() - began;
}

int main() {
  const float* in = device_input();
  float* out = device_output();
  long long* cycles = nullptr;
  CHECK(cudaMalloc(&cycles, kGrid * sizeof(long long)));

  print_time(
      time_with_events([&] { iterate_counted<<<kGrid, kBlock>>>(out, cycles, in, kRounds); }));

  std::vector<long long> counts(kGrid);
  CHECK(cudaMemcpy(counts.data(), cycles, kGrid * sizeof(long long), cudaMemcpyDeviceToHost));
  std::printf("slowest block: %lld cycles\n", *std::max_element(counts.begin(), counts.end()));
  print_checksum(out);
}
