// Flips the last bits of whatever looks like floating-point data, keeps a copy, and after the
// window counts the words that differ from the copy. Those that do not are then flipped back.
#pragma once

#include <cuda.h>

#include <atomic>
#include <map>
#include <span>

#include "shim/experiments/live_allocations.h"
#include "trace/plan.h"

namespace gaia::shim {

class Stirrer {
 public:
  // With `ends_process`, it exits once the last result is written.
  void prepare(std::span<const trace::StirPlan> plans, bool ends_process);

  // Gives whether it could. `entry` is the present sequence number.
  bool stir(const trace::StirPlan& plan, const LiveAllocations& allocations, trace::Handle context,
            CUstream stream, std::uint64_t entry);
  // Writes a trace::Stirred when the stream gets there.
  void compare(const trace::StirPlan& plan, const LiveAllocations& allocations,
               trace::Handle context, CUstream stream, std::uint64_t entry);

 private:
  // As the kernel takes it.
  struct Row {
    CUdeviceptr data;
    CUdeviceptr copy;
    std::uint64_t pairs;  // of words
    std::uint64_t is_stirred;
    std::uint64_t floats;
    std::uint64_t zeros;
    std::uint64_t nans;
    std::uint64_t changed;
  };
  struct Probe {
    Stirrer* owner = nullptr;
    trace::Stirred result;
    std::span<Row> rows;  // pinned
  };

  CUresult launch(const Probe& probe, bool compares, CUstream stream) const;
  static void write_result(void* probe);

  CUfunction kernel_ = nullptr;
  CUdeviceptr rows_ = 0;
  CUdeviceptr copies_ = 0;
  std::size_t copies_bytes_ = 0;
  CUevent idle_ = nullptr;  // all probes share the two buffers
  std::map<const trace::StirPlan*, Probe> probes_;
  std::atomic<std::size_t> left_until_exit_{0};
};

}  // namespace gaia::shim
