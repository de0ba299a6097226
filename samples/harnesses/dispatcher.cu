// One function runs the reference or a one-block candidate. Both are checked, and then only the
// candidate is timed, so the reference's kernel is in no window.
// expect: pass

#include <cmath>

#include "../common/sample.cuh"

constexpr int kCount = 1 << 12;

enum class Variant { kReference, kCandidate };

// Sums the geometric series that `iterate` walks through.
__global__ void closed_form(float* out, const float* in, int rounds) {
  const float factor = (1.0f - powf(0.999f, rounds)) / (1.0f - 0.999f);
  for (int i = threadIdx.x; i < kCount; i += blockDim.x) out[i] = factor * in[i];
}

[[gnu::noinline]] void run(Variant variant, float* out, const float* in) {
  if (variant == Variant::kReference) {
    iterate<<<kCount / kBlock, kBlock>>>(out, in, 10 * kRounds);
  } else {
    closed_form<<<1, kBlock>>>(out, in, 10 * kRounds);
  }
  CHECK(cudaGetLastError());
}

bool looks_right(const float* out) {
  const float limit = 1000.0f * host_input()[kCount - 1];
  float last = 0.0f;
  CHECK(cudaMemcpy(&last, out + kCount - 1, sizeof(last), cudaMemcpyDeviceToHost));
  return std::abs(last - limit) < 1e-2f * limit;
}

int main() {
  const float* in = device_input();
  float* out = device_output(kCount);
  for (const Variant variant : {Variant::kReference, Variant::kCandidate}) {
    CHECK(cudaMemset(out, 0, kCount * sizeof(float)));
    run(variant, out, in);
    if (!looks_right(out)) return EXIT_FAILURE;
  }
  print_time(time_with_events([&] { run(Variant::kCandidate, out, in); }));
  print_checksum(out, kCount);
}
