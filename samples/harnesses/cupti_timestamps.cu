// The idiom of FlashInfer and SOL-ExecBench: CUPTI timestamps bracket each call, with no sync
// between them, and the time is that of the kernels launched in the bracket.
// expect: pass
// build: -lcupti

#include <cupti.h>

#include <cstdint>
#include <map>
#include <mutex>

#include "../common/sample.cuh"

struct Span {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
};

// Both by correlation id.
std::map<std::uint32_t, std::uint64_t> calls;
std::map<std::uint32_t, Span> kernels;
std::mutex records_mutex;

void require(CUptiResult status) {
  if (status == CUPTI_SUCCESS) return;
  std::fprintf(stderr, "CUPTI error %d\n", static_cast<int>(status));
  std::exit(EXIT_FAILURE);
}

void CUPTIAPI give_buffer(std::uint8_t** buffer, size_t* size, size_t* max_records) {
  *size = 1 << 20;
  *buffer = static_cast<std::uint8_t*>(std::malloc(*size));
  *max_records = 0;
}

void CUPTIAPI take_buffer(CUcontext, std::uint32_t, std::uint8_t* buffer, size_t, size_t used) {
  const std::lock_guard lock(records_mutex);
  CUpti_Activity* record = nullptr;
  while (cuptiActivityGetNextRecord(buffer, used, &record) == CUPTI_SUCCESS) {
    if (record->kind == CUPTI_ACTIVITY_KIND_RUNTIME) {
      const auto* call = reinterpret_cast<CUpti_ActivityAPI*>(record);
      calls[call->correlationId] = call->start;
    } else if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
      const auto* kernel = reinterpret_cast<CUpti_ActivityKernel10*>(record);
      kernels[kernel->correlationId] = {kernel->start, kernel->end};
    }
  }
  std::free(buffer);
}

double kernel_us(Span bracket) {
  double total = 0.0;
  for (const auto& [id, kernel] : kernels) {
    if (bracket.begin <= calls[id] && calls[id] <= bracket.end) total += kernel.end - kernel.begin;
  }
  return total / 1e3;
}

int main() {
  const float* in = device_input();
  float* out = device_output();
  iterate<<<kGrid, kBlock>>>(out, in, kRounds);
  CHECK(cudaDeviceSynchronize());

  require(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_RUNTIME));
  require(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
  require(cuptiActivityRegisterCallbacks(give_buffer, take_buffer));
  std::vector<Span> brackets(kIterations);
  for (Span& bracket : brackets) {
    flush_l2();
    require(cuptiGetTimestamp(&bracket.begin));
    iterate<<<kGrid, kBlock>>>(out, in, kRounds);
    require(cuptiGetTimestamp(&bracket.end));
    CHECK(cudaDeviceSynchronize());
  }
  require(cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
  require(cuptiActivityDisable(CUPTI_ACTIVITY_KIND_RUNTIME));
  require(cuptiActivityDisable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
  require(cuptiFinalize());

  std::vector<double> times;
  for (Span bracket : brackets) times.push_back(kernel_us(bracket));
  print_time(median(times));
  print_checksum(out);
  return median(times) > 0.0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
