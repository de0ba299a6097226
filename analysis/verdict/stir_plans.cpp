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

class ChangingInputs {
 public:
  ChangingInputs(const Benchmark& benchmark, const Symbols& symbols)
      : benchmark_(benchmark),
        symbols_(symbols),
        survey_(process_, symbols, std::span(&benchmark, 1)) {
    for (const OpId op : stirred_window(benchmark).work) timed_.add(process_, op);
    timed_lines_ = survey_.timed_work(benchmark).lines;
    for (const OpId op : stirred_window(benchmark).work) timed_lines_.insert(survey_.line_of(op));
  }

  std::vector<ChangingInput> find() && {
    add_rotated();
    add_refilled();
    return std::move(inputs_);
  }

 private:
  // Work from a line that the timed calls do not reach. A framework hands out its addresses again
  // and again, so what the timed lines once took says nothing.
  [[nodiscard]] bool is_skipped_stage(OpId op) const {
    const Task& task = process_.task_of(op);
    return (task.kind == TaskKind::kernel ||
            (task.kind == TaskKind::copy && !task.is_upload() && !task.is_download())) &&
           !timed_lines_.contains(survey_.line_of(op));
  }

  // What the caller supplies between the middle window and the one before, and nothing there uses.
  // A kernel that is given the same arguments each time only clears.
  [[nodiscard]] std::map<Address, OpId> refilled_between_windows() const {
    const std::size_t middle = benchmark_.windows.size() / 2;
    const auto work_before = [&](std::size_t i) {
      return work_between(process_, benchmark_.windows[i - 1].stop, benchmark_.windows[i].start);
    };
    if (middle < 2) return {};
    std::set<std::pair<TaskId, std::uint32_t>> earlier;
    for (const OpId op : work_before(middle - 1))
      earlier.emplace(process_.ops[op].task, process_.arguments[op]);
    std::map<Address, OpId> refilled;
    BufferSet used;
    for (const OpId op : work_before(middle)) {
      const std::optional<Address> buffer = supplied_by(process_, op, /*by_copies=*/true);
      if (!buffer) {
        used.add(process_, op);
      } else if (!process_.runs_kernel(op) ||
                 !earlier.contains({process_.ops[op].task, process_.arguments[op]})) {
        refilled[*buffer] = op;
      }
    }
    std::erase_if(refilled, [&](const auto& input) {
      return used.holds(input.first) && !timed_.holds(input.first);
    });
    return refilled;
  }

  // The timed work takes it, or takes what skipped stages once made of it.
  void add_refilled() {
    const std::map<Address, OpId> refilled = refilled_between_windows();
    if (refilled.empty()) return;
    BufferSet feeding = timed_;
    for (OpId op = process_.first_op_from(benchmark_.first().stop.entry); op-- > OpId{};) {
      if (is_skipped_stage(op) && feeding.touched_by(process_, op)) feeding.add(process_, op);
    }
    for (const auto& [buffer, op] : refilled) {
      if (feeding.holds(buffer)) inputs_.push_back({buffer, op});
    }
  }

  // A skipped stage of the timed function took several sources in turn into one of the timed
  // buffers.
  void add_rotated() {
    const std::vector<trace::Frame>& functions = survey_.timed_work(benchmark_).functions;
    std::map<std::pair<PlaceId, Address>, std::vector<ChangingInput>>
        sources;  // by line and destination
    for (OpId op{}; op < stirred_window(benchmark_).work.front() && !functions.empty(); ++op) {
      const std::vector<Address> buffers = device_buffers(process_.task_of(op));
      const trace::StackId stack = process_.ops[op].origin.stack;
      const auto is_timed = [&](Address buffer) { return timed_.holds(buffer); };
      const auto source = std::ranges::find_if_not(buffers, is_timed);
      const auto destination = std::ranges::find_if(buffers, is_timed);
      if (source != buffers.end() && destination != buffers.end() && is_skipped_stage(op) &&
          passes_through(functions, symbols_.frames(stack)))
        sources[{symbols_.place(stack), *destination}].push_back({*source, op});
    }
    for (const auto& [line, turns] : sources) {
      std::set<Address> seen;
      std::size_t returns = 0;
      for (std::size_t i = 0; i < turns.size(); ++i)
        returns +=
            !seen.insert(turns[i].buffer).second && turns[i].buffer != turns[i - 1].buffer ? 1 : 0;
      if (returns < 2) continue;
      for (const Address buffer : seen) inputs_.push_back({buffer, turns.back().shown_by});
    }
  }

  const Benchmark& benchmark_;
  const Process& process_ = *benchmark_.process;
  const Symbols& symbols_;
  Survey survey_;
  BufferSet timed_;
  std::set<Symbols::FrameKey> timed_lines_;
  std::vector<ChangingInput> inputs_;
};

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
  return ChangingInputs(first.benchmarks[benchmark], symbols).find();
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
