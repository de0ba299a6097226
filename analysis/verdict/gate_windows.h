// The windows that one of `gate`'s workers made, by kind.
#pragma once

#include <span>
#include <vector>

#include "analysis/inference/windows.h"

namespace gaia::analysis {

// The windows that the harness's judging process asked a worker for.
struct WindowOrder {
  std::uint32_t pid = 0;
  std::size_t fenced = 0;
  std::size_t drained = 0;
  std::size_t backlog = 0;
  // The last so many count. Another program disturbed those before them.
  std::size_t kept_fenced = 0;
  std::size_t kept_drained = 0;
  std::size_t calls_in_drained = 1;
};

// Of one workload. A benchmark has no windows where the worker did not get that far.
struct WorkloadWindows {
  const Process* process = nullptr;
  Benchmark backlog;    // not fenced, and under CUPTI
  Benchmark fenced;     // behind a backlog too
  Benchmark drained;    // each window's reported time is that of one of its calls
  Benchmark uncounted;  // lead-ins, and windows that were disturbed
  std::size_t calls_in_drained = 1;
  bool has_lead_ins = false;
  bool is_as_ordered = false;
};

struct WorkerWindows {
  // The windows of each kind were made for one order after another.
  WorkerWindows(const Run* its_run, std::span<const WindowOrder> orders);

  const Run* run = nullptr;
  const Process* process = nullptr;
  std::vector<WorkloadWindows> workloads;  // one for each order
  const Origin* out_of_turn = nullptr;     // a mark that the harness did not ask for
};

}  // namespace gaia::analysis
