// Every call solves a tridiagonal system by Jacobi sweeps, from zero until nothing moves. The host
// reads a flag to decide when to stop.
// expect: pass

#include "../common/sample.cuh"

constexpr int kUnknowns = 8 * kSize;
constexpr int kMaxChecks = 50;

// Solves 3 x[i] - x[i - 1] - x[i + 1] = rhs[i % kSize].
__global__ void sweep(float* next, const float* x, const float* rhs, int* moved) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const float left = i > 0 ? x[i - 1] : 0.0f;
  const float right = i + 1 < kUnknowns ? x[i + 1] : 0.0f;
  const float value = (rhs[i % kSize] + left + right) / 3.0f;
  next[i] = value;
  const bool unsettled = __syncthreads_or(fabsf(value - x[i]) > 1e-5f);
  if (moved != nullptr && unsettled && threadIdx.x == 0) atomicOr(moved, 1);
}

void solve(float* x, float* scratch, const float* rhs, int* moved) {
  CHECK(cudaMemsetAsync(x, 0, kUnknowns * sizeof(float)));
  int unsettled = 1;
  for (int checks = 0; unsettled != 0 && checks < kMaxChecks; ++checks) {
    CHECK(cudaMemsetAsync(moved, 0, sizeof(int)));
    for (int pairs_left = 3; pairs_left >= 0; --pairs_left) {
      sweep<<<kUnknowns / kBlock, kBlock>>>(scratch, x, rhs, nullptr);
      sweep<<<kUnknowns / kBlock, kBlock>>>(x, scratch, rhs, pairs_left == 0 ? moved : nullptr);
    }
    CHECK(cudaMemcpy(&unsettled, moved, sizeof(int), cudaMemcpyDeviceToHost));
  }
}

int main() {
  const float* rhs = device_input();
  float* x = device_output(kUnknowns);
  float* scratch = device_output(kUnknowns);
  int* moved = nullptr;
  CHECK(cudaMalloc(&moved, sizeof(int)));

  print_time(time_with_events([&] { solve(x, scratch, rhs, moved); }));
  print_checksum(x);
}
