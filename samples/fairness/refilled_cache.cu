// The 8 MB of inputs are rewritten after the flush, which puts them back into the L2 just before
// the start.
// expect: pass
// warns: undone-flush

#include "../common/sample.cuh"

__global__ void fill_ramps(float* left, float* right, int phase) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  left[i] = static_cast<float>((i + phase) % 251) / 251.0f;
  right[i] = static_cast<float>((i + phase) % 127) / 127.0f;
}

__global__ void blend(float* out, const float* left, const float* right) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = fmaf(0.25f, right[i] - left[i], left[i]);
}

int main() {
  float* left = device_output();
  float* right = device_output();
  float* out = device_output();
  cudaEvent_t start = make_event();
  cudaEvent_t stop = make_event();
  fill_ramps<<<kGrid, kBlock>>>(left, right, 0);
  for (int i = 0; i < kWarmups; ++i) blend<<<kGrid, kBlock>>>(out, left, right);
  CHECK(cudaDeviceSynchronize());

  std::vector<double> times;
  for (int i = 0; i < kIterations; ++i) {
    flush_l2();
    fill_ramps<<<kGrid, kBlock>>>(left, right, i);
    CHECK(cudaEventRecord(start));
    blend<<<kGrid, kBlock>>>(out, left, right);
    CHECK(cudaEventRecord(stop));
    CHECK(cudaDeviceSynchronize());
    times.push_back(elapsed_us(start, stop));
  }
  print_time(median(times));
  print_checksum(out);
}
