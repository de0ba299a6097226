// The input is uploaded and the result computed on the GPU, all behind the start event.
// expect: pass

#include "../common/sample.cuh"

constexpr int kFewRounds = 8;

__global__ void delay(long long cycles) {
  const long long begin = clock64();
  while (clock64() - begin < cycles) __nanosleep(1000);
}

void solve(float* out, const float* host_in) {
  CHECK(cudaMemcpyAsync(out, host_in, kBytes, cudaMemcpyHostToDevice));
  iterate<<<kGrid, kBlock>>>(out, out, kFewRounds);
  CHECK(cudaGetLastError());
}

int main() {
  float* host_in = nullptr;
  CHECK(cudaMallocHost(&host_in, kBytes));
  std::ranges::copy(host_input(), host_in);
  float* out = device_output();
  cudaEvent_t start = make_event();
  cudaEvent_t stop = make_event();

  std::vector<double> times;
  for (int i = 0; i < kIterations; ++i) {
    delay<<<1, 1>>>(30'000'000);  // lets the host run ahead, to keep launch costs out
    CHECK(cudaEventRecord(start));
    solve(out, host_in);
    CHECK(cudaEventRecord(stop));
    CHECK(cudaEventSynchronize(stop));
    times.push_back(elapsed_us(start, stop));
  }
  print_time(median(times));
  print_checksum(out);
}
