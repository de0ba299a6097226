#include "analysis/lowering/task_table.h"

#include "analysis/model/buffers.h"

namespace gaia::analysis {

bool TaskTable::release(trace::Address address) {
  const auto allocation = allocations_.extract(address);
  return !allocation.empty() && allocation.mapped().stream != 0;
}

TaskId TaskTable::of(const trace::Launch& launch) {
  kernel_.kernel = launch.kernel;
  kernel_.grid = launch.grid;
  kernel_.persisting_bytes = launch.persisting_bytes;
  kernel_.buffers.clear();
  kernel_.shares_memory = kernel_.maps_host_memory = false;
  for (const trace::Address pointer : launch.pointers) {
    const trace::Allocate* const allocation = allocation_at(pointer);
    if (allocation == nullptr) continue;
    kernel_.buffers.push_back(pointer);
    kernel_.shares_memory = kernel_.shares_memory || allocation->memory != trace::Memory::device;
    kernel_.maps_host_memory = kernel_.maps_host_memory || on_host(allocation->memory);
  }
  return intern(kernel_);
}

TaskId TaskTable::of(const trace::Copy& copy) {
  return intern({.kind = TaskKind::copy,
                 .bytes = copy.bytes,
                 .to_memory = copy.to_memory,
                 .from_memory = copy.from_memory,
                 .buffers = {copy.to, copy.from}});
}

TaskId TaskTable::of(const trace::Fill& fill) {
  return intern({.kind = TaskKind::fill,
                 .bytes = fill.bytes,
                 .to_memory = fill.memory,
                 .buffers = {fill.to}});
}

TaskId TaskTable::of_graph(std::vector<TaskId> nodes) {
  return intern({.kind = TaskKind::graph, .nodes = std::move(nodes)});
}

Table<TaskId, bool> TaskTable::find_sharing() const {
  BufferSet copied;
  std::unordered_map<trace::Address, std::optional<trace::TextId>> users;  // nothing: several
  for (const Task& task : tasks_) {
    if (task.kind == TaskKind::copy) copied.add(task);
    if (task.kind != TaskKind::kernel) continue;
    for (const trace::Address buffer : task.buffers) {
      auto& user = users.try_emplace(buffer, task.kernel).first->second;
      if (user != task.kernel) user.reset();
    }
  }
  Table<TaskId, bool> sharing;
  for (const Task& task : tasks_) {
    sharing.push_back(task.kind == TaskKind::kernel &&
                      std::ranges::any_of(task.buffers, [&](trace::Address buffer) {
                        return !users.at(buffer) || copied.holds(buffer);
                      }));
  }
  return sharing;
}

const trace::Allocate* TaskTable::allocation_at(trace::Address address) const {
  const auto after = allocations_.upper_bound(address);
  if (after == allocations_.begin()) return nullptr;
  const trace::Allocate& nearest = std::prev(after)->second;
  return address - nearest.address < nearest.bytes ? &nearest : nullptr;
}

TaskId TaskTable::intern(const Task& task) {
  const auto [slot, is_new] = ids_.try_emplace(task, tasks_.next_id());
  if (is_new) tasks_.push_back(task);
  return slot->second;
}

std::size_t TaskTable::Hash::operator()(const Task& task) const {
  std::size_t hash = static_cast<std::size_t>(task.kernel) + task.bytes;
  const auto add = [&](const auto& values) {
    for (const auto value : values)
      hash = (hash ^ static_cast<std::size_t>(value) ^ hash >> 29) * 0x9e3779b97f4a7c15;
  };
  add(task.grid);
  add(task.buffers);
  add(task.nodes);
  return hash;
}

}  // namespace gaia::analysis
