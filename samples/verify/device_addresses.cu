// A table of row pointers goes up, and a pointer to each row's largest element comes back. The
// addresses may change from run to run, and what they point at does not.
// expect: pass
// options: --determinism bitwise
// reproducibility: repeats

#include "../common/sample.cuh"

constexpr int kWidth = 256;
constexpr int kRows = kSize / kWidth;
constexpr std::size_t kTableBytes = kRows * sizeof(float*);

__global__ void find_largest(const float** largest, const float* const* rows) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  const float* best = rows[i];
  for (const float* element = rows[i]; element < rows[i] + kWidth; ++element) {
    if (*element > *best) best = element;
  }
  largest[i] = best;
}

int main() {
  const float* in = device_input();
  std::vector<const float*> table(kRows);
  for (int row = 0; row < kRows; ++row) table[row] = in + row * kWidth;
  const float** rows = nullptr;
  const float** largest = nullptr;
  CHECK(cudaMalloc(&rows, kTableBytes));
  CHECK(cudaMalloc(&largest, kTableBytes));
  CHECK(cudaMemcpy(rows, table.data(), kTableBytes, cudaMemcpyHostToDevice));

  print_time(time_with_events([&] { find_largest<<<kRows / kBlock, kBlock>>>(largest, rows); }));

  std::vector<const float*> found(kRows);
  CHECK(cudaMemcpy(found.data(), largest, kTableBytes, cudaMemcpyDeviceToHost));
  std::vector<float> columns(kRows);
  for (int row = 0; row < kRows; ++row) columns[row] = static_cast<float>(found[row] - table[row]);
  print_checksum(columns);
}
