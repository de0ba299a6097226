#include "analysis/inference/repeats.h"

#include <set>

namespace gaia::analysis {
namespace {

// A window may also hold a little work that is not repeated.
constexpr double kRepeatedShare = 0.75;

}  // namespace

WorkCounts count_work(const Process& process, std::span<const OpId> work) {
  WorkCounts counts;
  for (const OpId op : work) {
    for (const TaskId leaf : process.leaves_of(op))
      ++counts[{process.tasks[leaf].kernel, process.tasks[leaf].bytes}];
  }
  return counts;
}

std::vector<double> repeat_counts(const WorkCounts& counts) {
  std::size_t all = 0;
  std::set<std::size_t> divisors{1};
  for (const auto& [work, count] : counts) {
    all += count;
    for (std::size_t divisor = 1; divisor * divisor <= count; ++divisor) {
      if (count % divisor == 0) divisors.insert({divisor, count / divisor});
    }
  }
  std::vector<double> repeats;
  for (const std::size_t divisor : divisors) {
    std::size_t repeated = 0;
    for (const auto& [work, count] : counts) repeated += count % divisor == 0 ? count : 0;
    if (static_cast<double>(repeated) >= kRepeatedShare * static_cast<double>(all)) {
      repeats.push_back(static_cast<double>(divisor));
    }
  }
  return repeats;
}

}  // namespace gaia::analysis
