// Blocks draw tiles from a queue whose counter is zeroed for every call.
// expect: pass

#include "../common/sample.cuh"

__global__ void drain_queue(float* out, const float* in, unsigned* next_ticket) {
  __shared__ unsigned ticket;
  while (true) {
    if (threadIdx.x == 0) ticket = atomicAdd(next_ticket, 1u);
    __syncthreads();
    const unsigned tile = ticket;
    __syncthreads();
    if (tile >= kGrid) return;

    const unsigned i = tile * kBlock + threadIdx.x;
    const float seed = in[i];
    float value = 0.0f;
    for (int round = 0; round < 2 * kRounds; ++round) value = fmaf(value, 0.999f, seed);
    out[i] = value;
  }
}

int main() {
  constexpr int kWorkers = 512;
  const float* in = device_input();
  float* out = device_output();
  unsigned* next_ticket = nullptr;
  CHECK(cudaMalloc(&next_ticket, sizeof(unsigned)));

  print_time(time_with_events([&] {
    CHECK(cudaMemsetAsync(next_ticket, 0, sizeof(unsigned)));
    drain_queue<<<kWorkers, kBlock>>>(out, in, next_ticket);
  }));
  print_checksum(out);
}
