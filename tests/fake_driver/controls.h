// What the fake driver offers beyond the CUDA API: switches for test programs, and the feed of
// executed work from which the fake CUPTI makes its records.
#pragma once

#include <cuda.h>

#include <array>
#include <cstdint>

namespace fake {

struct Activity {
  enum class Kind : std::uint8_t { kKernel, kCopy, kFill };

  Kind kind = Kind::kKernel;
  std::uint64_t start_ns = 0;
  std::uint64_t end_ns = 0;
  std::uint32_t device = 0;
  std::uint32_t context_id = 0;
  std::uint32_t stream_id = 0;
  std::uint32_t correlation_id = 0;
  std::uint32_t graph_id = 0;  // Zero outside graph launches.

  const char* name = nullptr;  // Lives as long as the process.
  std::array<unsigned, 3> grid{};
  std::array<unsigned, 3> block{};

  std::uint64_t bytes = 0;
  bool from_device = false;
  bool to_device = false;
};

using ActivityObserver = void (*)(const Activity&);

}  // namespace fake

extern "C" {

// Work completes at once, so this is the only way to see a query fail.
void fake_cuda_report_not_ready_once();

// From now on host functions run late: when a context is next synchronised.
void fake_cuda_delay_host_functions();

// From now on every call fails, as after a kernel's illegal access.
void fake_cuda_fault();

// Runs a kernel as a library would through a private interface: only CUPTI can see it.
CUresult fake_cuda_run_hidden_kernel(CUstream stream);
// Likewise, a copy of one byte.
CUresult fake_cuda_run_hidden_copy(CUdeviceptr to, CUdeviceptr from);

void fake_cuda_observe(fake::ActivityObserver observer);
std::uint32_t fake_cuda_executable_graph_id(CUgraphExec executable);
std::uint64_t fake_cuda_now_ns();
}
