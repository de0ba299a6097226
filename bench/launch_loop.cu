// The worst case for a tracer: kernels so small that the launch is all there is. Makes each of the
// measurements that its arguments name, and prints their microseconds:
//
//   launch    the host's time for one launch
//   window    an event window round one kernel
//   threads   the host's time for one launch, with eight threads launching at once

#include <cuda_runtime.h>

#include <algorithm>
#include <barrier>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <span>
#include <string_view>
#include <thread>
#include <vector>

namespace {

constexpr int kLaunches = 500;
constexpr int kRepeats = 100;
constexpr int kThreads = 8;
constexpr int kThreadedRepeats = 20;
constexpr int kWindows = 2000;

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

double threaded_launch_us(int* counters) {
  std::barrier turn(kThreads + 1);
  std::vector<std::jthread> threads;
  for (int thread = 0; thread < kThreads; ++thread) {
    threads.emplace_back([&turn, counter = counters + thread] {
      cudaStream_t stream = nullptr;
      check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
      for (int repeat = 0; repeat < kThreadedRepeats; ++repeat) {
        turn.arrive_and_wait();
        for (int i = 0; i < kLaunches; ++i) increment<<<1, 1, 0, stream>>>(counter);
        check(cudaGetLastError());
        turn.arrive_and_wait();
      }
    });
  }
  std::vector<double> times;
  for (int repeat = 0; repeat < kThreadedRepeats; ++repeat) {
    const auto begin = std::chrono::steady_clock::now();
    turn.arrive_and_wait();
    turn.arrive_and_wait();
    check(cudaDeviceSynchronize());
    const auto end = std::chrono::steady_clock::now();
    times.push_back(std::chrono::duration<double, std::micro>(end - begin).count() /
                    (kThreads * kLaunches));
  }
  return median(times);
}

}  // namespace

int main(int count, char** words) {
  int* counter = nullptr;
  check(cudaMalloc(&counter, kThreads * sizeof(int)));
  check(cudaMemset(counter, 0, kThreads * sizeof(int)));
  increment<<<1, 1>>>(counter);  // loads the kernel
  check(cudaDeviceSynchronize());

  for (const std::string_view name : std::span(words, count).subspan(1)) {
    if (name == "launch") std::printf("launch: %.4f\n", launch_us(counter));
    if (name == "window") std::printf("window: %.4f\n", window_us(counter));
    if (name == "threads") std::printf("threads: %.4f\n", threaded_launch_us(counter));
  }
  check(cudaGetLastError());
}
