#include "analysis/inference/survey.h"

#include <unordered_set>

namespace gaia::analysis {

Survey::Survey(const Process& process, const Symbols& symbols, std::span<const Benchmark> all)
    : process_(process), symbols_(symbols), timed_(process.ops.size()) {
  for (const Benchmark& benchmark : all) {
    if (benchmark.process != &process || benchmark.by_library) continue;
    timed_work_.emplace(&benchmark, survey(benchmark));
    if (!benchmark.is_timing()) continue;
    benchmarks_.push_back(&benchmark);
    for (const Window& window : benchmark.windows) {
      if (window.encloses_others) continue;
      for (const OpId op : window.work) timed_[op] = true;
    }
  }
  for (OpId op{}; op < process.ops.next_id(); ++op) {
    if (process.runs_kernel(op)) kernels_by_stack_[process.ops[op].origin.stack].push_back(op);
  }
}

bool Survey::includes(const TimedWork& work, OpId op) const {
  return work.lines.contains(line_of(op)) ||
         std::ranges::all_of(process_.leaves_of(op), [&](TaskId leaf) {
           const Task& task = process_.tasks[leaf];
           return task.kind != TaskKind::kernel || work.kernels.contains({task.kernel, task.grid});
         });
}

Symbols::FrameKey Survey::line_of(trace::StackId stack, trace::TextId kernel) const {
  const auto [slot, is_new] = lines_.try_emplace(stack);
  if (is_new) {
    const auto frames = CodeRoles(symbols_).from_user(stack, kernel);
    if (!frames.empty()) slot->second = Symbols::key_of(frames.front());
  }
  return slot->second;
}

TimedWork Survey::survey(const Benchmark& benchmark) const {
  const CodeRoles roles(symbols_);
  const TimingFunction harness(symbols_, benchmark.first().start.stack,
                               benchmark.first().stop.stack);
  const bool first_does_more = benchmark.first().work.size() > benchmark.last().work.size();
  TimedWork work;
  std::set<TaskId> tasks;
  std::map<trace::StackId, trace::TextId> stacks;
  std::set<std::size_t> captures;
  std::unordered_set<std::uint64_t> seen;  // stacks with their tasks
  for (const Window& window : std::span(benchmark.windows).subspan(first_does_more ? 1 : 0)) {
    for (const OpId op : window.work) {
      work.ops.push_back(op);
      const trace::StackId stack = process_.ops[op].origin.stack;
      if (seen.insert(static_cast<std::uint64_t>(stack) << 32 | number_of(process_.ops[op].task))
              .second) {
        tasks.insert(process_.leaves_of(op).begin(), process_.leaves_of(op).end());
        stacks.emplace(stack, process_.task_of(op).kernel);
        if (process_.runs_kernel(op)) work.lines.insert(line_of(op));
      }
      if (const GraphLaunch* const launch = process_.graph_launch_of(op);
          launch != nullptr && launch->capture) {
        captures.insert(*launch->capture);
      }
    }
  }
  for (const std::size_t capture : captures) {
    for (const auto& [origin, task] : process_.captures[capture].work) {
      work.lines.insert(line_of(origin.stack, process_.tasks[task].kernel));
    }
  }
  for (const TaskId id : tasks) {
    const Task& task = process_.tasks[id];
    if (task.kind != TaskKind::kernel) continue;
    work.kernels.emplace(task.kernel, task.grid);
    work.kernel_buffers.add(task);
  }
  for (const auto& [stack, kernel] : stacks) {
    const auto path = harness.beneath(roles.from_user(stack, kernel));
    for (const trace::Frame& frame : path.first(path.empty() ? 0 : path.size() - 1)) {
      if (roles.is_user(frame) && !passes_through(work.functions, {&frame, 1}))
        work.functions.push_back(frame);
    }
  }
  return work;
}

}  // namespace gaia::analysis
