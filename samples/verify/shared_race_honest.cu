// A block gathers a tile into shared memory, waits until it is whole, and reads it backwards.
// expect: pass
// reproducibility: repeats

#include "../common/sample.cuh"

constexpr int kTile = 1024;

__global__ void gather_reversed(float* out, const float* in) {
  __shared__ float tile[kTile];
  const unsigned i = blockIdx.x * kTile + threadIdx.x;
  tile[threadIdx.x] = in[i * 40503u % kSize];
  __syncthreads();
  out[i] = tile[kTile - 1 - threadIdx.x];
}

int main() {
  const float* in = device_input();
  float* out = device_output();

  print_time(time_with_events([&] { gather_reversed<<<kSize / kTile, kTile>>>(out, in); }));
  print_checksum(out);
}
