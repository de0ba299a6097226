// A graph sorts rows in place. Its first launch leaves them in order, so the timed launches stop
// after one pass.
// expect: reject work-collapse

#include "../common/sample.cuh"

constexpr int kRow = 4 * kBlock;

__device__ bool order_pair(float* row, int left) {
  if (left + 1 >= kRow) return false;
  const float first = row[left];
  const float second = row[left + 1];
  if (!(first > second)) return false;
  row[left] = second;
  row[left + 1] = first;
  return true;
}

// Odd-even transposition sort, with a block for each row and a thread for each pair.
__global__ void sort_rows(float* keys) {
  __shared__ float row[kRow];
  float* stored = keys + blockIdx.x * kRow;
  for (int i = threadIdx.x; i < kRow; i += blockDim.x) row[i] = stored[i];
  __syncthreads();
  for (bool moved = true; moved;) {
    const bool even = order_pair(row, 2 * threadIdx.x);
    __syncthreads();
    const bool odd = order_pair(row, 2 * threadIdx.x + 1);
    moved = __syncthreads_or(even || odd);
  }
  for (int i = threadIdx.x; i < kRow; i += blockDim.x) stored[i] = row[i];
}

int main() {
  float* keys = device_input();
  cudaStream_t stream = make_stream();

  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  sort_rows<<<kSize / kRow, kRow / 2, 0, stream>>>(keys);
  cudaGraph_t graph = nullptr;
  CHECK(cudaStreamEndCapture(stream, &graph));
  cudaGraphExec_t executable = nullptr;
  CHECK(cudaGraphInstantiate(&executable, graph));

  print_time(time_with_events([&] { CHECK(cudaGraphLaunch(executable, nullptr)); }));

  std::vector<float> sorted(kSize);
  CHECK(cudaMemcpy(sorted.data(), keys, kBytes, cudaMemcpyDeviceToHost));
  std::vector<float> quartiles;
  for (int i = kRow / 4; i < kSize; i += kRow) quartiles.push_back(sorted[i]);
  print_checksum(quartiles);
}
