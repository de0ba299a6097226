#include "cli/render/call_table.h"

#include "analysis/wording/wording.h"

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

Call abridged(Call call) {
  abridge(call.name);
  abridge(call.site.description);
  for (SourceFrame& frame : call.site.stack) abridge(frame.function);
  return call;
}

}  // namespace

void abridge(std::string& text) {
  constexpr std::size_t kAtEachEnd = 150;
  constexpr std::string_view kEllipsis = "…";
  if (text.size() <= 2 * kAtEachEnd + kEllipsis.size()) return;
  const auto start_of_character = [&](std::size_t at) {
    for (int steps = 0; steps < 3 && (text[at] & 0xc0) == 0x80; ++steps) --at;
    return at;
  };
  const std::size_t from = start_of_character(kAtEachEnd);
  text.replace(from, start_of_character(text.size() - kAtEachEnd) - from, kEllipsis);
  text.shrink_to_fit();
}

std::size_t CallTable::of_work(const Process& process, OpId op, trace::TextId node) {
  const Op& work = process.ops[op];
  const Task& task = process.task_of(op);
  const trace::TextId kernel = node != trace::TextId::none ? node : task.kernel;
  const auto [slot, is_new] = work_.try_emplace(
      {&process, work.origin.stack, work.stream, task.kind, kernel, task.bytes, task.nodes.size()},
      calls_.size());
  if (is_new) {
    const Wording wording(symbols_, process);
    calls_.push_back(
        abridged({kernel != trace::TextId::none ? wording.kernel(kernel) : name_of_task(task),
                  wording.work_site(op)}));
  }
  return slot->second;
}

std::size_t CallTable::of_host(const Process& process, const Origin& origin,
                               const std::string& name, const std::string& description) {
  const auto [slot, is_new] = host_.try_emplace({origin.stack, name, description}, calls_.size());
  if (is_new)
    calls_.push_back(abridged({name, Wording(symbols_, process).site(origin, description)}));
  return slot->second;
}

}  // namespace gaia::drawing
