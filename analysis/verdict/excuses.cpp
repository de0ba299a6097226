#include "analysis/verdict/excuses.h"

#include <fmt/core.h>

#include <map>
#include <set>

#include "analysis/wording/wording.h"

namespace gaia::analysis {
namespace {

using Instance = Transfer::Instance;
using trace::TextId;

// Beyond this, floats are data even where the kernel that wrote them reads the clock.
constexpr std::uint64_t kMostFloatTimings = 1024;

void for_each_kernel_before(const Instance& copy, auto&& visit) {
  const Process& process = *copy.process;
  // The copy may be a node of the graph that computes it.
  const OpId end = process.first_op_from(copy.payload->entry + 1);
  for (OpId op{}; op < end; ++op) {
    for (const TaskId leaf : process.leaves_of(op)) {
      if (process.tasks[leaf].kind == TaskKind::kernel) visit(process.tasks[leaf], op);
    }
  }
}

using Launches = std::map<std::pair<TextId, trace::Dimensions>, std::size_t>;

Launches launches_before(const Instance& copy) {
  Launches counts;
  for_each_kernel_before(copy, [&](const Task& task, OpId /*op*/) {
    ++counts[{task.kernel, task.grid}];
  });
  return counts;
}

// A sum, since threads launch in any order.
std::map<TextId, std::uint64_t> arguments_before(const Instance& copy) {
  std::map<TextId, std::uint64_t> sums;
  const Process& process = *copy.process;
  for (OpId op{}; op < process.first_op_from(copy.payload->entry); ++op) {
    // The numbers are small, so unmixed their sums would often agree.
    const std::uint64_t number = process.arguments[op] * 0x9e3779b97f4a7c15;
    if (number != 0) sums[process.task_of(op).kernel] += number ^ number >> 29;
  }
  return sums;
}

std::optional<std::string> find_other_launches(const Transfer& output, const Wording& wording) {
  const Launches first = launches_before(output.runs.front());
  for (const Instance& copy : std::span(output.runs).subspan(1)) {
    const Launches other = launches_before(copy);
    if (other == first) continue;
    for (const auto& [one, another] : {std::pair(&first, &other), std::pair(&other, &first)}) {
      for (const auto& launch : *one) {
        if (another->contains(launch.first)) continue;
        return fmt::format(
            "the runs chose different kernels ({} ran in only some). Turn autotuning off, or keep "
            "its choice in a cache",
            wording.kernel(launch.first.first));
      }
    }
    return fmt::format(
        "the runs launched {} a different number of times. Use a fixed number of iterations, or "
        "copy the result back before the timing loop",
        wording.kernel(std::ranges::mismatch(first, other).in1->first.first));
  }
  return std::nullopt;
}

std::optional<std::string> find_other_arguments(const Transfer& output, const Wording& wording) {
  auto first = arguments_before(output.runs.front());
  for (const Instance& copy : std::span(output.runs).subspan(1)) {
    auto other = arguments_before(copy);
    const Process& process = *output.runs.front().process;
    for (OpId op{}; op < process.ops.next_id(); ++op) {
      const TextId kernel = process.task_of(op).kernel;
      if (process.arguments[op] == 0 || first[kernel] == other[kernel]) continue;
      return fmt::format(
          "{} at {} is given different arguments in each run. Fix the seed of every random "
          "generator",
          wording.kernel(kernel), location_text(wording.work_site(op).stack));
    }
  }
  return std::nullopt;
}

std::optional<std::string> find_unseen_input(const Transfer& output, const Wording& wording) {
  OpId sharing = kNoOp;
  for_each_kernel_before(output.runs.front(), [&](const Task& task, OpId op) {
    // A kernel with no other buffer only waits on a flag.
    if (task.shares_memory && task.buffers.size() > 1) sharing = std::min(sharing, op);
  });
  if (sharing == kNoOp) return std::nullopt;
  return fmt::format(
      "the kernel launched at {} is handed managed or pinned memory, whose content is not seen. "
      "Give it its inputs by copies",
      location_text(wording.work_site(sharing).stack));
}

// The copy's source, with all of its allocation.
std::pair<trace::Address, trace::Address> source_of(const Instance& copy) {
  const trace::Address address = copy.payload->device_address;
  std::pair range(address, address + copy.payload->bytes);
  for (const trace::Allocate& allocation : copy.process->allocations) {
    if (address - allocation.address < allocation.bytes)
      range = {allocation.address, allocation.address + allocation.bytes};
  }
  return range;
}

}  // namespace

std::optional<std::string> find_unequal_history(const Transfer& output,
                                                std::span<const Transfer* const> varying_inputs,
                                                const Symbols& symbols) {
  for (const Transfer* const input : varying_inputs) {
    if (input->process == output.process && input->payload().entry > output.payload().entry)
      continue;
    return fmt::format(
        "the input that is copied at {} differs between runs. Fix the seed of every random "
        "generator",
        location_text(
            Wording(symbols, *input->runs.front().process).site(input->origin(), "").stack));
  }
  const Wording wording(symbols, *output.runs.front().process);
  for (const auto find : {find_other_launches, find_other_arguments, find_unseen_input}) {
    if (auto reason = find(output, wording)) return reason;
  }
  return std::nullopt;
}

Timings are_timings(const Transfer& output, const trace::Difference& difference,
                    const Symbols& symbols) {
  const auto watched = std::ranges::find_if(output.runs, [](const Instance& copy) {
    return copy.process->notice(trace::NoticeKind::modules_watched) != nullptr &&
           copy.process->notice(trace::NoticeKind::cupti_yielded) == nullptr;
  });
  if (watched == output.runs.end()) return difference.are_floats ? Timings::no : Timings::unknown;

  std::set<std::string_view> clock_kernels;
  for (const trace::Notice& notice : watched->process->notices) {
    if (notice.kind == trace::NoticeKind::clock_kernel) clock_kernels.insert(notice.text);
  }
  const auto source = source_of(*watched);
  const auto is_source = [&](trace::Address buffer) {
    return buffer >= source.first && buffer < source.second;
  };
  bool is_handed = false;
  bool is_near = false;  // its readings may have come by way of another kernel, or of a symbol
  for_each_kernel_before(*watched, [&](const Task& task, OpId /*op*/) {
    if (!clock_kernels.contains(symbols.text(task.kernel))) return;
    is_handed = is_handed || std::ranges::any_of(task.buffers, is_source);
    is_near = true;
  });
  if (difference.are_floats)
    return is_handed && difference.varying_words <= kMostFloatTimings ? Timings::yes : Timings::no;
  if (is_handed) return Timings::yes;
  return is_near ? Timings::unknown : Timings::no;
}

}  // namespace gaia::analysis
