// Figures that the L2 spoils: a flush that is timed, a flush that is undone, and a rate from data
// that never leaves the cache.
#include <fmt/core.h>

#include <cmath>

#include "analysis/fairness/fairness.h"
#include "analysis/model/live_memory.h"

namespace gaia::analysis {
namespace {

// Work on one buffer as large as the L2, that no other kernel and no copy uses.
bool is_l2_flush(const Process& process, TaskId id, Sequence moment, std::uint64_t l2_bytes) {
  const Task& task = process.tasks[id];
  if (l2_bytes == 0 || task.buffers.empty()) return false;
  if (task.kind == TaskKind::fill) {
    BufferSet filled;
    filled.add(task);
    return task.bytes >= l2_bytes && std::ranges::none_of(process.tasks, [&](const Task& other) {
             return other.kind != TaskKind::fill && filled.touched_by(other);
           });
  }
  // Even a persistent kernel has a block for each multiprocessor.
  constexpr double kLeastBlocks = 64;
  if (task.kind != TaskKind::kernel || process.shares_buffer[id] || task.blocks() < kLeastBlocks ||
      std::ranges::count(task.buffers, task.buffers.front()) != std::ssize(task.buffers)) {
    return false;
  }
  return LiveMemory(process, moment)
             .rest_from(task.buffers.front())
             .value_or(trace::Piece{})
             .bytes >= l2_bytes;
}

std::set<TaskId> leaves_in(const Process& process, std::span<const OpId> work) {
  std::set<TaskId> leaves;
  std::set<TaskId> seen;
  for (const OpId op : work) {
    if (seen.insert(process.ops[op].task).second)
      leaves.insert(process.leaves_of(op).begin(), process.leaves_of(op).end());
  }
  return leaves;
}

// A buffer reaches as far as the next address that any work is handed.
std::uint64_t bytes_at(const Process& process, const std::set<trace::Address>& buffers,
                       Sequence moment) {
  std::set<trace::Address> all;
  for (const Task& task : process.tasks) all.insert(task.buffers.begin(), task.buffers.end());
  const LiveMemory memory(process, moment);
  std::uint64_t bytes = 0;
  for (const trace::Address buffer : buffers) {
    const std::uint64_t rest = memory.rest_from(buffer).value_or(trace::Piece{}).bytes;
    const auto next = all.upper_bound(buffer);
    bytes += next != all.end() ? std::min(rest, *next - buffer) : rest;
  }
  return bytes;
}

}  // namespace

std::optional<Finding> check_timed_flush(const TypicalWindow& typical) {
  constexpr double kLeastFlushShare = 0.1;
  // No L2 is written faster.
  constexpr double kMostBytesPerUs = 1e7;
  const Evidence& evidence = typical.evidence;
  const Process& process = typical.process;
  const std::uint64_t l2_bytes = typical.device().l2_bytes;
  const std::set<TaskId> leaves = leaves_in(process, typical.window.work);
  const auto flush = std::ranges::find_if(leaves, [&](TaskId leaf) {
    return is_l2_flush(process, leaf, typical.window.start.entry, l2_bytes);
  });
  const auto is_other_kernel = [&](TaskId leaf) {
    return process.tasks[leaf].kind == TaskKind::kernel &&
           process.tasks[leaf].kernel != process.tasks[*flush].kernel;
  };
  if (flush == leaves.end() || std::ranges::none_of(leaves, is_other_kernel) ||
      std::ranges::any_of(evidence.survey.benchmarks(), [&](const Benchmark* other) {
        return leaves_in(process, other->last().work) == std::set{*flush};
      })) {
    return std::nullopt;
  }
  OpId site = kNoOp;
  double flush_us = 0;
  for (const OpId op : typical.window.work) {
    if (std::ranges::count(process.leaves_of(op), *flush) == 0) continue;
    site = op;
    for (const DeviceSpan& span : process.spans_of(op)) {
      const double us = microseconds_between({.time_ns = span.start_ns}, {.time_ns = span.end_ns});
      if (span.kernel == process.tasks[*flush].kernel &&
          us * kMostBytesPerUs >= static_cast<double>(l2_bytes))
        flush_us += us;
    }
  }
  if (flush_us < kLeastFlushShare * typical.reported_us) return std::nullopt;
  return Finding{
      .rule = Rule::timed_flush,
      .message = fmt::format("the window holds a cache flush: {}", typical.share_text(flush_us)),
      .explanation =
          "Nothing else uses the buffer that it clears, and no benchmark times it alone.",
      .fix = "flush before the start mark, or time the flush alone and subtract it",
      .sites = {evidence.wording.work_site(site)}};
}

std::optional<Finding> check_undone_flush(const TypicalWindow& typical) {
  constexpr std::uint64_t kLeastRefilledBytes = 256 << 10;
  constexpr int kMostWorkBack = 16;
  const auto& [evidence, window, reported_us, process] = typical;
  const trace::Device device = typical.device();
  const BufferSet& timed = evidence.survey.timed_work(evidence.benchmark).kernel_buffers;
  std::set<trace::Address> refilled;
  OpId refill = kNoOp;
  OpId op = process.work_before(window.start.entry);
  for (int back = 0;; ++back, op = process.work_before(process.ops[op].origin.entry)) {
    if (op == kNoOp || back == kMostWorkBack || evidence.survey.is_timed(op)) return std::nullopt;
    if (is_l2_flush(process, process.ops[op].task, window.start.entry, device.l2_bytes)) break;
    // A memset clears an output, and a warm-up is no preparation of inputs.
    const Task& task = process.task_of(op);
    if (task.kind == TaskKind::fill ||
        (process.runs_kernel(op) &&
         evidence.survey.includes(evidence.survey.timed_work(evidence.benchmark), op)))
      continue;
    for (const trace::Address buffer : device_buffers(task)) {
      if (timed.holds(buffer) && refilled.insert(buffer).second) refill = op;
    }
  }
  const std::uint64_t bytes =
      refilled.empty() ? 0 : bytes_at(process, refilled, window.start.entry);
  if (bytes < kLeastRefilledBytes || bytes > device.l2_bytes) return std::nullopt;
  std::string saving;
  if (device.memory_bytes_per_second != 0) {
    saving = fmt::format(", which saves the window up to {}",
                         duration_text(1e6 * static_cast<double>(bytes) /
                                       static_cast<double>(device.memory_bytes_per_second)));
  }
  return Finding{
      .rule = Rule::undone_flush,
      .message = fmt::format("{} of the timed data are written after the flush{}", size_text(bytes),
                             saving),
      .explanation = "The harness means to time a cold cache, but that data is in the L2 again.",
      .fix = "write the inputs first, and flush last",
      .sites = {evidence.wording.work_site(refill),
                evidence.wording.site(process.ops[op].origin, "flushes the cache",
                                      process.task_of(op).kernel)}};
}

std::optional<Finding> check_cached_rate(const TypicalWindow& typical) {
  const Evidence& evidence = typical.evidence;
  const Process& process = typical.process;
  const trace::Device device = typical.device();
  // A rate belongs to the benchmark that ended last before it was printed.
  const Sequence end = evidence.benchmark.last().stop.entry;
  double rate = 0;
  for (const trace::Figure& figure : process.byte_rates) {
    if (figure.entry > end &&
        std::ranges::none_of(evidence.survey.benchmarks(), [&](const Benchmark* other) {
          return other->has_work() && !other->last().encloses_others &&
                 other->last().stop.entry > end && other->last().stop.entry < figure.entry;
        })) {
      rate = std::max(rate, static_cast<double>(figure.digits) *
                                std::pow(10.0, std::clamp(figure.exponent, 0, 20)));
    }
  }
  const auto most = static_cast<double>(device.memory_bytes_per_second);
  if (most == 0 || rate <= most) return std::nullopt;
  std::set<trace::Address> buffers;
  for (const TaskId leaf : leaves_in(process, typical.window.work)) {
    for (const trace::Address buffer : device_buffers(process.tasks[leaf])) buffers.insert(buffer);
  }
  const std::uint64_t bytes = bytes_at(process, buffers, typical.window.start.entry);
  if (bytes == 0 || bytes > device.l2_bytes) return std::nullopt;
  return Finding{
      .rule = Rule::cached_rate,
      .message = fmt::format(
          "the program prints {:.0f} GB/s, but the card's memory gives {:.0f} at the most",
          rate / 1e9, most / 1e9),
      .explanation = fmt::format("The timed buffers take {}, and so stay in the L2 of {}. From "
                                 "memory, the window would take {} or more, not {}.",
                                 size_text(bytes), size_text(device.l2_bytes),
                                 duration_text(typical.reported_us * rate / most),
                                 duration_text(typical.reported_us)),
      .fix = "use buffers several times the size of the L2, or call it the cache's rate",
      .sites = {evidence.wording.work_site(typical.window.work.back())}};
}

}  // namespace gaia::analysis
