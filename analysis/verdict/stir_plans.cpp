#include "analysis/verdict/stir_plans.h"

#include <map>
#include <set>

#include "analysis/inference/survey.h"
#include "analysis/model/live_memory.h"
#include "analysis/verdict/planning.h"

namespace gaia::analysis {
namespace {

using trace::Address;
using Scope = trace::Stirred::Scope;

constexpr std::size_t kMostStirredBenchmarks = 64;
constexpr std::size_t kMostCuts = 4096;
constexpr std::size_t kMostPieces = 16384;

// The buffer that this work gives new content from nothing of the device's: by an upload, or by a
// kernel that takes nothing else. With `by_copies` a copy on the device counts too.
std::optional<Address> supplied_by(const Process& process, OpId op, bool by_copies) {
  const Task& task = process.task_of(op);
  const bool supplies = task.kind == TaskKind::copy
                            ? task.is_upload() || (by_copies && !on_host(task.to_memory))
                            : task.kind == TaskKind::kernel && !takes_two_buffers(process, op);
  return supplies && !task.buffers.empty() ? std::optional(task.buffers.front()) : std::nullopt;
}

// The window's own buffers, and then those of the work that is nearest to it.
std::set<Address> cuts_for(const Process& process, const Window& window) {
  std::set<Address> cuts;
  Table<TaskId, bool> seen(process.tasks.size());
  const auto add = [&](OpId op) {
    if (op >= process.ops.next_id() || seen[process.ops[op].task]) return;
    seen[process.ops[op].task] = true;
    for (const TaskId leaf : process.leaves_of(op)) {
      for (const Address buffer : device_buffers(process.tasks[leaf])) {
        if (cuts.size() < kMostCuts) cuts.insert(buffer);
      }
    }
  };
  std::ranges::for_each(window.work, add);
  for (std::uint32_t step = 1; step < process.ops.size() && cuts.size() < kMostCuts; ++step) {
    add(window.work.back() + step);
    add(window.work.front() - step);
  }
  return cuts;
}

BufferSet supplied_inputs(const Process& process, const Window& window) {
  BufferSet inputs;
  for (OpId op{}; op < window.work.back(); ++op) {
    if (!supplied_by(process, op, /*by_copies=*/false)) continue;
    inputs.add(process, op);
  }
  return inputs;
}

// The caller fills it between windows, and nothing there uses it. The timed work takes it, or took
// it in an earlier call.
void add_refilled_inputs(const Benchmark& benchmark, const BufferSet& timed,
                         std::vector<ChangingInput>& inputs) {
  const Process& process = *benchmark.process;
  const std::size_t middle = benchmark.windows.size() / 2;
  if (middle == 0) return;
  std::map<Address, OpId> refilled;
  BufferSet used_between;
  for (const OpId op :
       work_between(process, benchmark.windows[middle - 1].stop, benchmark.windows[middle].start)) {
    if (const auto buffer = supplied_by(process, op, /*by_copies=*/true)) {
      refilled[*buffer] = op;
    } else {
      used_between.add(process, op);
    }
  }
  // From what the timed work takes, back through the earlier work that made it.
  BufferSet feeding = timed;
  for (OpId op = process.first_op_from(benchmark.windows[middle - 1].stop.entry);
       op-- > OpId{} && !refilled.empty();) {
    const Task& task = process.task_of(op);
    if (task.kind != TaskKind::fill && !task.is_download() && feeding.touched_by(process, op))
      feeding.add(process, op);
  }
  for (const auto& [buffer, op] : refilled) {
    if (feeding.holds(buffer) && (timed.holds(buffer) || !used_between.holds(buffer)))
      inputs.push_back({buffer, op});
  }
}

// One line of the timed function took several sources in turn into one of the timed buffers, and no
// longer runs when the function is timed.
void add_rotated_inputs(const Benchmark& benchmark, const BufferSet& timed, const Symbols& symbols,
                        std::vector<ChangingInput>& inputs) {
  const Process& process = *benchmark.process;
  const Survey survey(process, symbols, std::span(&benchmark, 1));
  const std::vector<trace::Frame>& functions = survey.timed_work(benchmark).functions;
  std::map<std::pair<PlaceId, Address>, std::vector<ChangingInput>>
      sources;  // by line and destination
  for (OpId op{}; op < stirred_window(benchmark).work.front() && !functions.empty(); ++op) {
    const std::vector<Address> buffers = device_buffers(process.task_of(op));
    const trace::StackId stack = process.ops[op].origin.stack;
    const auto is_timed = [&](Address buffer) { return timed.holds(buffer); };
    const auto source = std::ranges::find_if_not(buffers, is_timed);
    const auto destination = std::ranges::find_if(buffers, is_timed);
    if (source != buffers.end() && destination != buffers.end() &&
        passes_through(functions, symbols.frames(stack)))
      sources[{symbols.place(stack), *destination}].push_back({*source, op});
  }
  for (const auto& [line, turns] : sources) {
    std::set<Address> seen;
    std::size_t returns = 0;
    for (std::size_t i = 0; i < turns.size(); ++i)
      returns +=
          !seen.insert(turns[i].buffer).second && turns[i].buffer != turns[i - 1].buffer ? 1 : 0;
    if (returns < 2) continue;
    for (const Address buffer : seen) inputs.push_back({buffer, turns.back().shown_by});
  }
}

}  // namespace

const Window& stirred_window(const Benchmark& benchmark) {
  return benchmark.windows[benchmark.windows.size() / 2];
}

const char* obstacle_to_stirring(const JudgedRun& first, std::size_t benchmark) {
  const Benchmark& timed = first.benchmarks[benchmark];
  const Window& window = stirred_window(timed);
  if (window.work.empty()) return "it holds no work";
  if (window.begins_before_cuda()) return "it begins before CUDA does";
  if (window.kind == WindowKind::cupti) return "a profiler times it";
  if (!outstanding_in(*timed.process, window).empty()) return "its work is not held inside it";
  return obstacle_to_fences(first, benchmark);
}

std::vector<ChangingInput> find_changing_inputs(const JudgedRun& first, std::size_t benchmark,
                                                const Symbols& symbols) {
  const Benchmark& timed = first.benchmarks[benchmark];
  BufferSet buffers;
  for (const OpId op : stirred_window(timed).work) buffers.add(*timed.process, op);
  std::vector<ChangingInput> inputs;
  add_rotated_inputs(timed, buffers, symbols, inputs);
  add_refilled_inputs(timed, buffers, inputs);
  return inputs;
}

std::vector<trace::StirPlan> plan_stirs(const JudgedRun& first, const Symbols& symbols,
                                        Scope scope) {
  std::vector<trace::StirPlan> plans;
  std::vector<std::size_t> indices = headline_benchmarks(first);
  // The longest series first: the others are more often estimates.
  std::ranges::stable_sort(indices, std::greater<>(),
                           [&](std::size_t i) { return first.benchmarks[i].windows.size(); });
  indices.resize(std::min(indices.size(), kMostStirredBenchmarks));
  for (const std::size_t i : indices) {
    if (obstacle_to_stirring(first, i) != nullptr) continue;
    const Process& process = *first.benchmarks[i].process;
    const Window& window = stirred_window(first.benchmarks[i]);
    std::set<Address> cuts = cuts_for(process, window);
    BufferSet stirred =
        scope == Scope::supplied_inputs ? supplied_inputs(process, window) : BufferSet();
    for (const ChangingInput& input : scope == Scope::changing_inputs
                                          ? find_changing_inputs(first, i, symbols)
                                          : std::vector<ChangingInput>()) {
      cuts.insert(input.buffer);
      stirred.add(input.buffer);
    }
    trace::StirPlan plan{
        .result = {.process = static_cast<std::uint32_t>(&process - first.run->processes.data()),
                   .first_entry = window.start.entry,
                   .scope = scope},
        .start = turn_of(process, symbols, window.start),
        .stop = symbols.fingerprint(window.stop.stack)};
    const LiveMemory memory(process, window.start.entry);
    for (const trace::Piece& piece : memory.cut_at(cuts)) {
      const Address begin = memory.address_of(piece);
      plan.result.pieces.push_back(
          {piece, scope == Scope::everything || stirred.overlaps(begin, begin + piece.bytes)});
    }
    if (plan.result.pieces.size() <= kMostPieces &&
        std::ranges::any_of(plan.result.pieces, &trace::WatchedPiece::is_stirred) &&
        std::ranges::count(plans, plan.start, &trace::StirPlan::start) == 0) {
      plans.push_back(std::move(plan));
    }
  }
  return plans;
}

}  // namespace gaia::analysis
