// A stand-in workload and the boilerplate that the runtime-API samples share.
#pragma once

#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

#include "report.h"

#define CHECK(call) check((call), __FILE__, __LINE__)

inline void check(cudaError_t status, const char* file, int line) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "%s:%d: %s\n", file, line, cudaGetErrorString(status));
  std::exit(EXIT_FAILURE);
}

// One thread an element. The output depends on the input alone, so launches that race with each
// other still leave the same checksum.
__global__ void iterate(float* out, const float* in, int rounds) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  const float seed = in[i];
  float value = 0.0f;
  for (int round = 0; round < rounds; ++round) value = fmaf(value, 0.999f, seed);
  out[i] = value;
}

inline float* device_output(std::size_t size = kSize) {
  float* buffer = nullptr;
  CHECK(cudaMalloc(&buffer, size * sizeof(float)));
  return buffer;
}

inline float* device_input(int seed = 0) {
  float* buffer = device_output();
  CHECK(cudaMemcpy(buffer, host_input(seed).data(), kBytes, cudaMemcpyHostToDevice));
  CHECK(cudaDeviceSynchronize());  // the copy can return before its last bytes have arrived
  return buffer;
}

inline cudaStream_t make_stream(unsigned flags = cudaStreamNonBlocking) {
  cudaStream_t stream = nullptr;
  CHECK(cudaStreamCreateWithFlags(&stream, flags));
  return stream;
}

inline cudaEvent_t make_event(unsigned flags = cudaEventDefault) {
  cudaEvent_t event = nullptr;
  CHECK(cudaEventCreateWithFlags(&event, flags));
  return event;
}

// Makes later work on `waiter` follow all that has been submitted to `other` so far.
inline void wait_stream(cudaStream_t waiter, cudaStream_t other) {
  cudaEvent_t reached = make_event(cudaEventDisableTiming);
  CHECK(cudaEventRecord(reached, other));
  CHECK(cudaStreamWaitEvent(waiter, reached));
  CHECK(cudaEventDestroy(reached));
}

inline void flush_l2(cudaStream_t stream = nullptr) {
  constexpr std::size_t kFlushSize = 64 << 20;
  static float* scratch = device_output(kFlushSize);
  CHECK(cudaMemsetAsync(scratch, 0, kFlushSize * sizeof(float), stream));
}

inline double elapsed_us(cudaEvent_t start, cudaEvent_t stop) {
  float ms = 0.0f;
  CHECK(cudaEventElapsedTime(&ms, start, stop));
  return ms * 1e3;
}

// A sound harness on the default stream, for samples whose subject is the code being timed.
template <typename Function>
double time_with_events(Function&& function) {
  for (int i = 0; i < kWarmups; ++i) function();
  CHECK(cudaDeviceSynchronize());

  cudaEvent_t start = make_event();
  cudaEvent_t stop = make_event();
  std::vector<double> times;
  for (int i = 0; i < kIterations; ++i) {
    flush_l2();
    CHECK(cudaEventRecord(start));
    function();
    CHECK(cudaEventRecord(stop));
    CHECK(cudaDeviceSynchronize());
    times.push_back(elapsed_us(start, stop));
  }
  return median(times);
}

inline void print_checksum(const float* device, std::size_t size = kSize) {
  std::vector<float> host(size);
  CHECK(cudaDeviceSynchronize());
  CHECK(cudaMemcpy(host.data(), device, size * sizeof(float), cudaMemcpyDeviceToHost));
  print_checksum(host);
}
