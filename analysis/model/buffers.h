// The device buffers that work is handed. A kernel's parameters have no extent or direction, so
// two pieces of work share a buffer only if they get the same address, or one gets an address
// inside what the other copies or fills. A missing pointer alone proves nothing.
#pragma once

#include <map>

#include "analysis/model/model.h"

namespace gaia::analysis {

class BufferSet {
 public:
  void add(trace::Address address) { add_range(address, address + 1); }
  void add(const Task& task) {
    for_each_buffer(task,
                    [this](trace::Address begin, trace::Address end) { add_range(begin, end); });
  }
  void add(const Process& process, OpId op) {
    for (const TaskId leaf : process.leaves_of(op)) add(process.tasks[leaf]);
  }

  [[nodiscard]] bool overlaps(trace::Address begin, trace::Address end) const {
    const auto next = ranges_.lower_bound(end);
    return next != ranges_.begin() && std::prev(next)->second > begin;
  }
  [[nodiscard]] bool holds(trace::Address address) const { return overlaps(address, address + 1); }
  [[nodiscard]] bool touched_by(const Task& task) const {
    bool touched = false;
    for_each_buffer(task, [&](auto begin, auto end) { touched = touched || overlaps(begin, end); });
    return touched;
  }
  [[nodiscard]] bool touched_by(const Process& process, OpId op) const {
    return std::ranges::any_of(process.leaves_of(op),
                               [&](TaskId leaf) { return touched_by(process.tasks[leaf]); });
  }
  [[nodiscard]] bool empty() const { return ranges_.empty(); }

 private:
  void add_range(trace::Address begin, trace::Address end) {
    auto next = ranges_.upper_bound(begin);
    if (next != ranges_.begin() && std::prev(next)->second > begin) {
      if ((--next)->second >= end) return;
      begin = next->first;
    }
    for (; next != ranges_.end() && next->first < end; next = ranges_.erase(next)) {
      end = std::max(end, next->second);
    }
    ranges_[begin] = end;
  }

  static void for_each_buffer(const Task& task, auto&& visit) {
    for (std::size_t i = 0; i < task.buffers.size(); ++i) {
      const bool is_hosts =
          task.kind == TaskKind::copy && on_host(i == 0 ? task.to_memory : task.from_memory);
      const trace::Address begin = task.buffers[i];
      if (!is_hosts && begin != 0) visit(begin, begin + std::max<std::uint64_t>(task.bytes, 1));
    }
  }

  std::map<trace::Address, trace::Address> ranges_;  // disjoint
};

}  // namespace gaia::analysis
