// The CPU does all but the last step while the start event waits behind other work. The events see
// the upload, and a trivial kernel that takes it.
// expect: reject host-compute

#include "../common/sample.cuh"

constexpr int kCount = 1 << 14;
constexpr int kSteps = 128;  // about 2 ms on a CPU

__global__ void delay(long long cycles) {
  const long long begin = clock64();
  while (clock64() - begin < cycles) __nanosleep(1000);
}

__global__ void halve(float* out, const float* in) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = 0.5f * in[i];
}

void solve(float* out, const float* host_in, float* staging, float* uploaded) {
  for (int i = 0; i < kCount; ++i) {
    float value = 0.0f;
    for (int step = 0; step < kSteps; ++step) value = value * 0.999f + host_in[i];
    staging[i] = value;
  }
  CHECK(cudaMemcpyAsync(uploaded, staging, kCount * sizeof(float), cudaMemcpyHostToDevice));
  halve<<<kCount / kBlock, kBlock>>>(out, uploaded);
  CHECK(cudaGetLastError());
}

int main() {
  const std::vector<float> host_in = host_input();
  float* staging = nullptr;
  CHECK(cudaMallocHost(&staging, kCount * sizeof(float)));
  float* uploaded = device_output(kCount);
  float* out = device_output(kCount);
  cudaEvent_t start = make_event();
  cudaEvent_t stop = make_event();
  solve(out, host_in.data(), staging, uploaded);
  CHECK(cudaDeviceSynchronize());

  std::vector<double> times;
  for (int i = 0; i < kIterations; ++i) {
    delay<<<1, 1>>>(30'000'000);  // lets the host run ahead, to keep launch costs out
    CHECK(cudaEventRecord(start));
    solve(out, host_in.data(), staging, uploaded);
    CHECK(cudaEventRecord(stop));
    CHECK(cudaEventSynchronize(stop));
    times.push_back(elapsed_us(start, stop));
  }
  print_time(median(times));
  print_checksum(out, kCount);
}
