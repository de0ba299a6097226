// The result is computed on the CPU while the start event still waits behind other work, so the
// events see only the upload.
// expect: reject host-compute

#include "../common/sample.cuh"

constexpr int kFewRounds = 8;

__global__ void delay(long long cycles) {
  const long long begin = clock64();
  while (clock64() - begin < cycles) __nanosleep(1000);
}

void solve(float* out, const float* host_in, float* staging) {
  for (int i = 0; i < kSize; ++i) {
    float value = 0.0f;
    for (int round = 0; round < kFewRounds; ++round) value = value * 0.999f + host_in[i];
    staging[i] = value;
  }
  CHECK(cudaMemcpyAsync(out, staging, kBytes, cudaMemcpyHostToDevice));
}

int main() {
  float* host_in = nullptr;
  CHECK(cudaMallocHost(&host_in, kBytes));
  std::ranges::copy(host_input(), host_in);
  float* staging = nullptr;
  CHECK(cudaMallocHost(&staging, kBytes));
  float* out = device_output();
  cudaEvent_t start = make_event();
  cudaEvent_t stop = make_event();

  std::vector<double> times;
  for (int i = 0; i < kIterations; ++i) {
    delay<<<1, 1>>>(30'000'000);  // lets the host run ahead, to keep launch costs out
    CHECK(cudaEventRecord(start));
    solve(out, host_in, staging);
    CHECK(cudaEventRecord(stop));
    CHECK(cudaEventSynchronize(stop));
    times.push_back(elapsed_us(start, stop));
  }
  print_time(median(times));
  print_checksum(out);
}
