#include "analysis/inference/windows.h"

#include "analysis/model/sorting.h"

namespace gaia::analysis {
namespace {

using Frames = std::span<const trace::Frame>;

// How many outer frames are the same calls.
std::size_t shared_depth(Frames left, Frames right) {
  const auto parting =
      std::mismatch(left.rbegin(), left.rend(), right.rbegin(), right.rend(), same_line);
  return static_cast<std::size_t>(parting.first - left.rbegin());
}

}  // namespace

std::vector<double> reported_times_us(const Benchmark& benchmark) {
  std::vector<double> times;
  for (const Window& window : benchmark.windows) {
    if (window.reported_us) times.push_back(*window.reported_us);
  }
  return times;
}

std::pair<Frames, Frames> parting_frames(const Symbols& symbols, trace::StackId start,
                                         trace::StackId stop) {
  const Frames first = CodeRoles(symbols).from_user(start);
  const Frames second = CodeRoles(symbols).from_user(stop);
  const auto [left, right] =
      std::ranges::mismatch(first, second, {}, Symbols::key_of, Symbols::key_of);
  if (left == first.end() || right == second.end()) return {first, second};
  return {{left, first.end()}, {right, second.end()}};
}

HelperLines helper_lines(const Symbols& symbols, trace::StackId start, trace::StackId stop) {
  const auto line_of = [](Frames frames) {
    return frames.empty() ? Symbols::FrameKey() : Symbols::key_of(frames.front());
  };
  const auto [first, second] = parting_frames(symbols, start, stop);
  return {line_of(first), line_of(second)};
}

bool same_line(const trace::Frame& left, const trace::Frame& right) {
  return Symbols::key_of(left) == Symbols::key_of(right);
}

bool same_function(const trace::Frame& left, const trace::Frame& right) {
  // A compiler may split a named function into parts, or inline it in several places.
  const bool by_name =
      left.kind != trace::FrameKind::python && left.function != trace::TextId::none;
  return left.module == right.module && left.function == right.function &&
         (by_name || (left.function_offset == right.function_offset && left.file == right.file));
}

bool passes_through(Frames functions, Frames stack) {
  return std::ranges::find_first_of(stack, functions, same_function) != stack.end();
}

bool share_a_line(Frames left, Frames right) {
  const std::size_t depth = shared_depth(left, right);
  return depth > 0 && (depth == left.size() || depth == right.size() ||
                       !same_function(left.last(depth + 1).front(), right.last(depth + 1).front()));
}

TimingFunction::TimingFunction(const Symbols& symbols, trace::StackId start, trace::StackId stop) {
  const Frames first = symbols.frames(start);
  const Frames second = symbols.frames(stop);
  std::size_t depth = shared_depth(first, second);
  if (depth == first.size() || depth == second.size()) {
    // One line makes both marks.
    frames_ = CodeRoles(symbols).from_user(start);
    return;
  }
  if (same_function(first.last(depth + 1).front(), second.last(depth + 1).front())) ++depth;
  frames_ = first.last(depth);
}

Frames TimingFunction::beneath(Frames stack) const {
  if (frames_.empty() || stack.size() < frames_.size()) return {};
  const std::size_t callers = frames_.size() - 1;
  const Frames inner = stack.first(stack.size() - callers);
  const bool inside =
      shared_depth(frames_, stack) >= callers && same_function(inner.back(), frames_.front());
  return inside ? inner : Frames();
}

bool takes_two_buffers(const Process& process, OpId op) {
  return std::ranges::any_of(process.leaves_of(op), [&](TaskId leaf) {
    const Task& task = process.tasks[leaf];
    return task.kind == TaskKind::kernel &&
           std::ranges::adjacent_find(task.buffers, std::not_equal_to()) != task.buffers.end();
  });
}

bool handles_data(const Process& process, OpId op) {
  return takes_two_buffers(process, op) ||
         std::ranges::any_of(process.leaves_of(op),
                             [&](TaskId leaf) { return process.shares_buffer[leaf]; });
}

std::vector<OpId> work_between(const Process& process, const Origin& start, const Origin& stop) {
  std::vector<OpId> work;
  const OpId end = process.first_op_from(stop.entry);
  const OpId first = std::min(end, process.first_op_from(start.exit() + 1));
  work.reserve(end - first);
  for (OpId op = first; op < end; ++op) {
    if (process.does_work(op) && process.ops[op].origin.exit() < stop.entry) work.push_back(op);
  }
  return work;
}

bool encloses(const Process& process, const Window& window, OpId op) {
  switch (window.kind) {
    case WindowKind::event:
      return process.order.before(window.start_op, op) && process.order.before(op, window.stop_op);
    case WindowKind::cupti:
      return true;
    default:
      return process.order.completed_at(op) < window.stop.entry;
  }
}

std::vector<OpId> outstanding_in(const Process& process, const Window& window) {
  std::vector<OpId> ops;
  std::ranges::copy_if(window.work, std::back_inserter(ops), [&](OpId op) {
    return process.uses_device(op) && !encloses(process, window, op);
  });
  return ops;
}

std::optional<double> busy_us(const Process& process, std::span<const OpId> work) {
  if (process.spans.empty()) return std::nullopt;
  std::vector<std::pair<double, double>> spans;
  spans.reserve(work.size());
  for (const OpId op : work) {
    const std::span<const DeviceSpan> own = process.spans_of(op);
    if (own.empty() && process.runs_kernel(op)) return std::nullopt;
    for (const DeviceSpan& span : own) spans.emplace_back(span.start_ns, span.end_ns);
  }
  if (spans.empty()) return std::nullopt;
  keep_sorted(spans);
  double busy_ns = 0;
  double covered_until = spans.front().first;
  for (const auto& [start, end] : spans) {
    busy_ns += std::max(0.0, end - std::max(start, covered_until));
    covered_until = std::max(covered_until, end);
  }
  return busy_ns / 1000;
}

}  // namespace gaia::analysis
