#include "analysis/wording.h"

#include <fmt/core.h>

#include <map>

#include "trace/modules.h"

namespace gaia::analysis {

std::string counted(std::size_t count, std::string_view singular, std::string_view plural) {
  if (count == 1) return fmt::format("1 {}", singular);
  return plural.empty() ? fmt::format("{} {}s", count, singular)
                        : fmt::format("{} {}", count, plural);
}

std::string duration_text(double microseconds) {
  if (microseconds >= 1e6) return fmt::format("{:.2f} s", microseconds / 1e6);
  if (microseconds >= 1e3) return fmt::format("{:.2f} ms", microseconds / 1e3);
  if (microseconds >= 1) return fmt::format("{:.1f} µs", microseconds);
  return fmt::format("{:.2g} µs", microseconds);
}

std::string size_text(std::uint64_t bytes) {
  constexpr double kKibibyte = 1024;
  const auto size = static_cast<double>(bytes);
  if (size < kKibibyte) return counted(bytes, "byte");
  if (size < kKibibyte * kKibibyte) return fmt::format("{:.1f} KiB", size / kKibibyte);
  return fmt::format("{:.1f} MiB", size / kKibibyte / kKibibyte);
}

std::string result_text(std::uint32_t result) {
  static const std::map<std::uint32_t, std::string_view> names{
      {1, "INVALID_VALUE"},
      {2, "OUT_OF_MEMORY"},
      {3, "NOT_INITIALIZED"},
      {34, "STUB_LIBRARY"},
      {100, "NO_DEVICE"},
      {201, "INVALID_CONTEXT"},
      {209, "NO_BINARY_FOR_GPU"},
      {400, "INVALID_HANDLE"},
      {700, "ILLEGAL_ADDRESS"},
      {701, "LAUNCH_OUT_OF_RESOURCES"},
      {702, "LAUNCH_TIMEOUT"},
      {710, "ASSERT"},
      {715, "ILLEGAL_INSTRUCTION"},
      {716, "MISALIGNED_ADDRESS"},
      {719, "LAUNCH_FAILED"},
      {720, "COOPERATIVE_LAUNCH_TOO_LARGE"},
      {803, "SYSTEM_DRIVER_MISMATCH"},
      {901, "STREAM_CAPTURE_INVALIDATED"},
      {906, "STREAM_CAPTURE_IMPLICIT"},
      {912, "INVALID_CLUSTER_SIZE"}};
  const auto name = names.find(result);
  return name == names.end() ? fmt::format("CUDA error {}", result)
                             : fmt::format("CUDA_ERROR_{} ({})", name->second, result);
}

std::string location_text(const SourceStack& stack) {
  if (stack.empty()) return "an unknown place";
  const SourceFrame& frame = stack.front();
  if (frame.line != 0) return fmt::format("{}:{}", trace::file_name(frame.file), frame.line);
  return fmt::format("{}+{:#x}", trace::file_name(frame.module), frame.offset);
}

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
  return site(work.origin, fmt::format("{} on {}{}", what, stream(work.stream), traits),
              task.kernel);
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
