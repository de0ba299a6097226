// Measures which calls make the host wait, with a long kernel outstanding. The ordering model's
// host waits (analysis/lowering/process_builder.cpp, analysis/lowering/stream_order.cpp) rest on
// this table.
#include <cuda_runtime.h>

#include <chrono>
#include <cstdio>
#include <functional>
#include <vector>

constexpr std::size_t kBytes = 4096;
constexpr long long kKernelCycles = 60'000'000;
constexpr double kWaitedMs = 10;

__global__ void spin(long long cycles) {
  for (const long long start = clock64(); clock64() - start < cycles;) {
  }
}

void measure(const char* call, const char* busy_name, cudaStream_t busy,
             const std::function<cudaError_t()>& make_call) {
  cudaDeviceSynchronize();
  cudaGetLastError();
  spin<<<1, 1, 0, busy>>>(kKernelCycles);
  const auto start = std::chrono::steady_clock::now();
  const cudaError_t result = make_call();
  const std::chrono::duration<double, std::milli> took = std::chrono::steady_clock::now() - start;
  std::printf("%-44s %-13s %-8s %s\n", call, busy_name,
              took.count() > kWaitedMs ? "waits" : "returns",
              result == cudaSuccess ? "" : cudaGetErrorName(result));
}

struct Buffer {
  const char* name;
  char* data;
};

void measure_copies(const std::vector<Buffer>& buffers) {
  char call[64];
  for (const Buffer& to : buffers) {
    for (const Buffer& from : buffers) {
      std::snprintf(call, sizeof call, "cudaMemcpy %s to %s", from.name, to.name);
      measure(call, "legacy", nullptr,
              [&] { return cudaMemcpy(to.data, from.data + kBytes, kBytes, cudaMemcpyDefault); });
      std::snprintf(call, sizeof call, "cudaMemcpyAsync %s to %s", from.name, to.name);
      measure(call, "legacy", nullptr, [&] {
        return cudaMemcpyAsync(to.data, from.data + kBytes, kBytes, cudaMemcpyDefault);
      });
    }
    std::snprintf(call, sizeof call, "cudaMemset %s", to.name);
    if (&to == &buffers.back()) continue;  // pageable memory cannot be set
    measure(call, "legacy", nullptr, [&] { return cudaMemset(to.data, 0, kBytes); });
  }
}

void measure_frees(cudaStream_t busy) {
  void* memory = nullptr;
  std::vector<char> registered(kBytes);
  measure("cudaMalloc", "non-blocking", busy, [&] { return cudaMalloc(&memory, kBytes); });
  measure("cudaFree", "non-blocking", busy, [&] { return cudaFree(memory); });
  measure("cudaFree(nullptr)", "non-blocking", busy, [&] { return cudaFree(nullptr); });
  measure("cudaMallocHost", "non-blocking", busy, [&] { return cudaMallocHost(&memory, kBytes); });
  measure("cudaFreeHost", "non-blocking", busy, [&] { return cudaFreeHost(memory); });
  cudaHostRegister(registered.data(), kBytes, 0);
  measure("cudaHostUnregister", "non-blocking", busy,
          [&] { return cudaHostUnregister(registered.data()); });
  cudaMallocAsync(&memory, kBytes, busy);
  measure("cudaFree of a stream-ordered allocation", "non-blocking", busy,
          [&] { return cudaFree(memory); });
}

int main() {
  std::vector<char> pageable(2 * kBytes);
  std::vector<Buffer> buffers{{"device"}, {"pinned"}, {"managed"}, {"pageable", pageable.data()}};
  cudaMalloc(&buffers[0].data, 2 * kBytes);
  cudaMallocHost(&buffers[1].data, 2 * kBytes);
  cudaMallocManaged(&buffers[2].data, 2 * kBytes);
  cudaStream_t blocking = nullptr;
  cudaStream_t non_blocking = nullptr;
  cudaStreamCreate(&blocking);
  cudaStreamCreateWithFlags(&non_blocking, cudaStreamNonBlocking);
  spin<<<1, 1>>>(0);
  if (cudaDeviceSynchronize() != cudaSuccess) return 1;

  std::printf("%-44s %-13s host\n", "call", "busy stream");
  measure_copies(buffers);
  measure_frees(non_blocking);
  measure("sync of the legacy stream", "blocking", blocking,
          [] { return cudaStreamSynchronize(nullptr); });
  measure("query of the legacy stream", "blocking", blocking,
          [] { return cudaStreamQuery(nullptr); });
  measure("sync of a blocking stream", "legacy", nullptr,
          [&] { return cudaStreamSynchronize(blocking); });
  measure("sync of the per-thread stream", "legacy", nullptr,
          [] { return cudaStreamSynchronize(cudaStreamPerThread); });

  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  cudaStreamBeginCapture(blocking, cudaStreamCaptureModeGlobal);
  spin<<<1, 1, 0, blocking>>>(kKernelCycles);
  cudaStreamEndCapture(blocking, &graph);
  cudaGraphInstantiate(&executable, graph);
  // These two wait only under CUDA_LAUNCH_BLOCKING=1.
  measure("cudaGraphLaunch", "none", non_blocking,
          [&] { return cudaGraphLaunch(executable, blocking); });
  measure("a kernel launch", "none", non_blocking, [&] {
    spin<<<1, 1, 0, blocking>>>(kKernelCycles);
    return cudaGetLastError();
  });
}
