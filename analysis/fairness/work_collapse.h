// The same launch falls to a fraction of its first time, and stays there: it may have used up a
// counter, or sorted its data already. Cold caches, first touches and a slow clock look like that
// too, though less so. Only `verify` can tell them apart.
#pragma once

#include <optional>
#include <vector>

#include "analysis/checks/check.h"

namespace gaia::analysis {

struct Collapse {
  TaskId kernel{};
  OpId first = kNoOp;
  std::vector<OpId> later;  // some of the timed launches; each may be a graph that holds it
  double first_us = 0;
  double later_us = 0;
  std::size_t in_each_window = 0;
  bool may_be_preempted = false;  // another process's turn on the device would explain it
};

// The time of that kernel in this operation. Nothing where CUPTI did not give it.
std::optional<double> kernel_time_us(const Process& process, OpId op, TaskId kernel);

class CollapseFinder {
 public:
  CollapseFinder(const Run& run, const Process& process);

  // The one that accounts for the most time.
  [[nodiscard]] std::optional<Collapse> find(const Benchmark& benchmark) const;

 private:
  struct FirstLaunches {
    std::uint32_t arguments = 0;  // 0 in a graph, whose arguments are not known
    OpId first = kNoOp;
    OpId second = kNoOp;
  };

  [[nodiscard]] const FirstLaunches* first_launches(TaskId kernel, std::uint32_t arguments) const;
  [[nodiscard]] std::optional<Collapse> follow(const Benchmark& benchmark, TaskId kernel,
                                               const FirstLaunches& launches) const;

  const Process& process_;
  bool is_shared_ = false;
  Table<TaskId, std::vector<FirstLaunches>> launches_;
};

// A warning, and a cause that keeps the run from passing.
void report_collapse(const Evidence& evidence, const Collapse& collapse, Judgement& judgement);

}  // namespace gaia::analysis
