// What the checks need to know of a whole process: which work its benchmarks time, and which code
// launches what.
#pragma once

#include <map>
#include <set>
#include <span>
#include <vector>

#include "analysis/inference/windows.h"
#include "analysis/model/buffers.h"

namespace gaia::analysis {

// What a benchmark's windows do as a rule, so not what a first window does besides. Graphs count as
// the work that was captured into them.
struct TimedWork {
  BigVector<OpId> ops;
  std::set<Symbols::FrameKey> lines;  // the user's, that launch its kernels
  std::set<std::pair<trace::TextId, trace::Dimensions>> kernels;
  std::vector<trace::Frame> functions;  // the user's, between the harness and the work
  BufferSet kernel_buffers;
};

class Survey {
 public:
  // Takes the benchmarks of every process, and keeps this one's own.
  Survey(const Process& process, const Symbols& symbols, std::span<const Benchmark> all);

  [[nodiscard]] std::span<const Benchmark* const> benchmarks() const { return benchmarks_; }
  [[nodiscard]] const TimedWork& timed_work(const Benchmark& benchmark) const {
    return timed_work_.at(&benchmark);
  }
  // Whether it lies in a window that is more than a total round others.
  [[nodiscard]] bool is_timed(OpId op) const { return timed_[op]; }

  [[nodiscard]] const std::map<trace::StackId, BigVector<OpId>>& kernels_by_stack() const {
    return kernels_by_stack_;
  }
  // The user's line that submits it.
  [[nodiscard]] Symbols::FrameKey line_of(OpId op) const {
    return line_of(process_.ops[op].origin.stack, process_.task_of(op).kernel);
  }
  // Whether this work runs that kernel, by its line or by its name and size.
  [[nodiscard]] bool includes(const TimedWork& work, OpId op) const;

 private:
  [[nodiscard]] Symbols::FrameKey line_of(trace::StackId stack, trace::TextId kernel) const;
  [[nodiscard]] TimedWork survey(const Benchmark& benchmark) const;

  const Process& process_;
  const Symbols& symbols_;
  std::vector<const Benchmark*> benchmarks_;
  std::map<const Benchmark*, TimedWork> timed_work_;
  Table<OpId, bool> timed_;
  std::map<trace::StackId, BigVector<OpId>> kernels_by_stack_;
  mutable std::map<trace::StackId, Symbols::FrameKey> lines_;
};

}  // namespace gaia::analysis
