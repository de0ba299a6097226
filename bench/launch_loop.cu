// The worst case for a tracer: kernels so small that the launch is all there is. Prints the host's
// time for one launch, and the length of an event window round one kernel.

#include <cuda_runtime.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <vector>

namespace {

constexpr int kLaunches = 500;
constexpr int kRepeats = 200;
constexpr int kWindows = 500;

__global__ void increment(int* counter) { ++*counter; }

void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "launch_loop: %s\n", cudaGetErrorString(status));
  std::exit(EXIT_FAILURE);
}

double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

double launch_us(int* counter) {
  std::vector<double> times;
  for (int repeat = 0; repeat < kRepeats; ++repeat) {
    const auto begin = std::chrono::steady_clock::now();
    for (int i = 0; i < kLaunches; ++i) increment<<<1, 1>>>(counter);
    check(cudaDeviceSynchronize());
    const auto end = std::chrono::steady_clock::now();
    times.push_back(std::chrono::duration<double, std::micro>(end - begin).count() / kLaunches);
  }
  return median(times);
}

double window_us(int* counter) {
  cudaEvent_t start = nullptr;
  cudaEvent_t stop = nullptr;
  check(cudaEventCreate(&start));
  check(cudaEventCreate(&stop));
  std::vector<double> times;
  for (int i = 0; i < kWindows; ++i) {
    check(cudaEventRecord(start));
    increment<<<1, 1>>>(counter);
    check(cudaEventRecord(stop));
    check(cudaEventSynchronize(stop));
    float ms = 0.0f;
    check(cudaEventElapsedTime(&ms, start, stop));
    times.push_back(ms * 1e3);
  }
  return median(times);
}

}  // namespace

int main() {
  int* counter = nullptr;
  check(cudaMalloc(&counter, sizeof(int)));
  check(cudaMemset(counter, 0, sizeof(int)));
  increment<<<1, 1>>>(counter);  // loads the kernel
  check(cudaDeviceSynchronize());

  std::printf("launch: %.3f us\n", launch_us(counter));
  std::printf("window: %.3f us\n", window_us(counter));
  check(cudaGetLastError());
}
