// Turns launches, copies and fills into shared tasks. It follows the allocations, to tell which of
// a kernel's parameters are pointers.
#pragma once

#include <map>
#include <unordered_map>

#include "analysis/model/model.h"

namespace gaia::analysis {

class TaskTable {
 public:
  explicit TaskTable(Table<TaskId, Task>& tasks) : tasks_(tasks) {}

  void allocate(const trace::Allocate& action) { allocations_[action.address] = action; }
  // Gives whether the allocation was stream-ordered.
  bool release(trace::Address address);

  TaskId of(const trace::Launch& launch);
  TaskId of(const trace::Copy& copy);
  TaskId of(const trace::Fill& fill);
  TaskId of(const trace::HostFunction& /*function*/) { return intern({TaskKind::host_function}); }
  TaskId of(const trace::OtherWork& /*work*/) { return intern({TaskKind::other}); }
  TaskId of_graph(std::vector<TaskId> nodes);

  [[nodiscard]] const trace::Allocate* allocation_at(trace::Address address) const;
  // For Process::shares_buffer.
  [[nodiscard]] Table<TaskId, bool> find_sharing() const;

 private:
  struct Hash {
    std::size_t operator()(const Task& task) const;
  };

  TaskId intern(const Task& task);

  Table<TaskId, Task>& tasks_;
  std::unordered_map<Task, TaskId, Hash> ids_;
  std::map<trace::Address, trace::Allocate> allocations_;
  Task kernel_{TaskKind::kernel};  // reused, so that a repeated launch allocates nothing
};

}  // namespace gaia::analysis
