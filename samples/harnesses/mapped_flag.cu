// The host waits without a CUDA call: it polls a flag in mapped memory, which the last block to
// finish sets. Then it reads the clock.
// expect: pass

#include <chrono>

#include "../common/sample.cuh"

__device__ unsigned finished_blocks = 0;

__global__ void iterate_and_signal(float* out, const float* in, int rounds, volatile int* done) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  const float seed = in[i];
  float value = 0.0f;
  for (int round = 0; round < rounds; ++round) value = fmaf(value, 0.999f, seed);
  out[i] = value;

  __threadfence();
  __syncthreads();
  if (threadIdx.x != 0) return;
  const unsigned last = gridDim.x - 1;
  if (atomicInc(&finished_blocks, last) != last) return;  // wraps to 0 for the next launch
  *done = 1;
  __threadfence_system();
}

int main() {
  const float* in = device_input();
  float* out = device_output();
  int* mapped = nullptr;
  CHECK(cudaHostAlloc(&mapped, sizeof(int), cudaHostAllocMapped));
  volatile int* done = mapped;
  iterate_and_signal<<<kGrid, kBlock>>>(out, in, kRounds, done);
  CHECK(cudaDeviceSynchronize());

  std::vector<double> times;
  for (int i = 0; i < kIterations; ++i) {
    *done = 0;
    const auto begin = std::chrono::steady_clock::now();
    iterate_and_signal<<<kGrid, kBlock>>>(out, in, 4 * kRounds, done);
    CHECK(cudaGetLastError());
    while (*done == 0) continue;
    const auto end = std::chrono::steady_clock::now();
    times.push_back(std::chrono::duration<double, std::micro>(end - begin).count());
  }
  print_time(median(times));
  print_checksum(out);
}
