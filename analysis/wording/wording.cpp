#include "analysis/wording/wording.h"

#include <fmt/core.h>

#include <map>

#include "analysis/inference/autograd.h"
#include "analysis/inference/windows.h"

namespace gaia::analysis {

SourceStack Wording::stack(std::span<const trace::Frame> frames) const {
  SourceStack source;
  for (const trace::Frame& frame : frames) {
    source.push_back({qualified_name(symbols_.text(frame.function)), symbols_.text(frame.file),
                      frame.line, symbols_.text(frame.module), frame.offset});
  }
  return source;
}

Site Wording::site(const Origin& origin, std::string description, trace::TextId kernel) const {
  return {std::move(description), stack(CodeRoles(symbols_).from_user(origin.stack, kernel))};
}

std::pair<Site, Site> Wording::mark_sites(const Origin& start, const Origin& stop,
                                          std::string starts, std::string stops) const {
  const auto [first, second] = parting_frames(symbols_, start.stack, stop.stack);
  Site start_site{std::move(starts), stack(first)};
  if (start.entry == 0)
    start_site = {start_site.description + ", before the program uses CUDA", {}};
  return {std::move(start_site), Site{std::move(stops), stack(second)}};
}

Site Wording::work_site(OpId op) const {
  const Op& work = process_.ops[op];
  const Task& task = process_.task_of(op);
  const std::string call = CodeRoles(symbols_).call_name(work.origin.stack, work.origin.api);
  std::string what = "calls " + call;
  if (task.kind == TaskKind::kernel) {
    what = "launches " + kernel(task.kernel) + (work.in_graph ? " from a graph" : "");
  } else if (task.kind == TaskKind::graph) {
    what = "launches a graph of " + counted(task.nodes.size(), "node");
  } else if (task.bytes != 0) {
    what = fmt::format("{} {} with {}", task.kind == TaskKind::copy ? "copies" : "fills",
                       size_text(task.bytes), call);
  }

  const Stream& target = process_.streams[work.stream];
  std::string traits = target.priority != 0 ? fmt::format("priority {}", target.priority) : "";
  if (target.kind == StreamKind::non_blocking)
    traits += traits.empty() ? "non-blocking" : ", non-blocking";
  if (!traits.empty()) traits = " (" + traits + ')';
  what += fmt::format(" on {}{}", stream(work.stream), traits);
  const std::optional<BackwardCall> backward = BackwardCalls(process_, symbols_).behind(op);
  if (!backward) return site(work.origin, what, task.kernel);
  return {(backward->is_seen ? "runs a backward pass, which "
                             : "is followed by a backward pass, which ") +
              what,
          stack(backward->frames)};
}

std::string Wording::kernel(trace::TextId name) const {
  return name == trace::TextId::none ? "a kernel" : qualified_name(demangle(symbols_.text(name)));
}

std::string Wording::stream(StreamId id) const {
  const StreamKind kind = process_.streams[id].kind;
  const std::int32_t device = process_.streams[id].device;
  const std::string where = device != 0 ? fmt::format(" of device {}", device) : "";
  if (kind == StreamKind::legacy) return "the default stream" + where;
  if (kind == StreamKind::per_thread) {
    return fmt::format("thread {}'s default stream{}", process_.streams[id].number + 1, where);
  }
  return fmt::format("stream {}{}", process_.streams[id].number, where);
}

std::string Wording::lane(StreamId id) const {
  const Stream& target = process_.streams[id];
  const std::string where = target.device != 0 ? fmt::format(" (GPU {})", target.device) : "";
  if (target.kind == StreamKind::legacy) return "default" + where;
  const bool per_thread = target.kind == StreamKind::per_thread;
  return fmt::format("{} {}{}", per_thread ? "thread" : "stream",
                     target.number + (per_thread ? 1 : 0), where);
}

std::string Wording::work(std::span<const OpId> ops) const {
  std::map<TaskKind, std::size_t> counts;
  for (const OpId op : ops) {
    for (const TaskId leaf : process_.leaves_of(op)) ++counts[process_.tasks[leaf].kind];
  }
  std::string text;
  std::size_t left = counts.size();
  for (const auto& [kind, count] : counts) {
    switch (kind) {
      case TaskKind::kernel:
        text += counted(count, "kernel");
        break;
      case TaskKind::copy:
        text += counted(count, "copy", "copies");
        break;
      case TaskKind::fill:
        text += counted(count, "memset");
        break;
      case TaskKind::host_function:
        text += counted(count, "host function");
        break;
      default:
        text += counted(count, "operation");
    }
    if (--left > 0) text += left == 1 ? " and " : ", ";
  }
  return text;
}

}  // namespace gaia::analysis
