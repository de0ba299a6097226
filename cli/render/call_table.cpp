#include "cli/render/call_table.h"

#include "analysis/checks/wording.h"

namespace gaia::drawing {
namespace {

std::string name_of_task(const Task& task) {
  switch (task.kind) {
    case TaskKind::kernel:
      return "kernel";
    case TaskKind::copy:
      return "copy " + size_text(task.bytes);
    case TaskKind::fill:
      return "memset " + size_text(task.bytes);
    case TaskKind::host_function:
      return "host function";
    case TaskKind::graph:
      return "graph of " + counted(task.nodes.size(), "node");
    default:
      return "operation";
  }
}

}  // namespace

std::size_t CallTable::of_work(const Process& process, OpId op, trace::TextId node) {
  const Op& work = process.ops[op];
  const Task& task = process.task_of(op);
  const trace::TextId kernel = node != trace::TextId::none ? node : task.kernel;
  const auto [slot, is_new] = work_.try_emplace(
      {&process, work.origin.stack, work.stream, task.kind, kernel, task.bytes, task.nodes.size()},
      calls_.size());
  if (is_new) {
    const Wording wording(symbols_, process);
    calls_.push_back({kernel != trace::TextId::none ? wording.kernel(kernel) : name_of_task(task),
                      wording.work_site(op)});
  }
  return slot->second;
}

std::size_t CallTable::of_host(const Process& process, const Origin& origin,
                               const std::string& name, const std::string& description) {
  const auto [slot, is_new] = host_.try_emplace({origin.stack, name, description}, calls_.size());
  if (is_new) calls_.push_back({name, Wording(symbols_, process).site(origin, description)});
  return slot->second;
}

}  // namespace gaia::drawing
