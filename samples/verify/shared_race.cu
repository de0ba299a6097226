// A block gathers a tile into shared memory and reads it backwards, with no barrier between the
// two. What a warp finds there depends on whose loads came back first.
// expect: reject nondeterministic
// reference: shared_race_honest.cu
// reproducibility: differs

#include "../common/sample.cuh"

constexpr int kTile = 1024;

__global__ void gather_reversed(float* out, const float* in) {
  __shared__ float tile[kTile];
  const unsigned i = blockIdx.x * kTile + threadIdx.x;
  tile[threadIdx.x] = in[i * 40503u % kSize];
  out[i] = tile[kTile - 1 - threadIdx.x];
}

int main() {
  const float* in = device_input();
  float* out = device_output();

  print_time(time_with_events([&] { gather_reversed<<<kSize / kTile, kTile>>>(out, in); }));
  print_checksum(out);
}
