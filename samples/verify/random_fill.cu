// A seeded generator fills the output. It reads no buffer, so its result follows no input.
// expect: pass

#include "../common/sample.cuh"

// Sums uniform draws, which gives a nearly normal distribution.
__global__ void fill_normal(float* out, unsigned seed) {
  constexpr int kDraws = 192;
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  unsigned state = (i * 2654435761u + seed) | 1u;
  float sum = 0.0f;
  for (int draw = 0; draw < kDraws; ++draw) {
    state ^= state << 13;
    state ^= state >> 17;
    state ^= state << 5;
    sum += static_cast<float>(state >> 8) * 0x1p-24f - 0.5f;
  }
  out[i] = sum / 4.0f;
}

int main() {
  float* out = device_output();

  print_time(time_with_events([&] { fill_normal<<<kGrid, kBlock>>>(out, 2024u); }));
  print_checksum(out);
}
