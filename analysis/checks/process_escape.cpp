// Another process whose kernels keep step with the windows, but do not all run inside them.
// Processes share no sequence numbers, so this goes by the host's clock. That alone never rejects:
// the timing process must also have started the other, or time no work of its own.
#include <fmt/core.h>

#include "analysis/checks/check.h"
#include "analysis/inference/helper_threads.h"

namespace gaia::analysis {
namespace {

// Whether the process had waited for the operation by then.
bool known_complete_by(const Process& process, OpId op, std::int64_t time_ns) {
  const auto wait = std::ranges::lower_bound(process.host_waits, process.order.completed_at(op), {},
                                             &HostWait::exit);
  return wait != process.host_waits.end() && wait->end_ns <= time_ns;
}

std::vector<OpId> escaping_kernels(const Benchmark& benchmark, const Process& other) {
  struct Kernel {
    std::vector<std::size_t> counts;
    std::vector<OpId> escaping;
  };
  std::map<trace::TextId, Kernel> kernels;
  for (OpId op{}; op < other.ops.next_id(); ++op) {
    const std::int64_t time = other.ops[op].origin.time_ns;
    if (!other.runs_kernel(op) || time < benchmark.first().start.time_ns) continue;
    const auto window = std::prev(std::ranges::upper_bound(
        benchmark.windows, time, {}, [](const Window& each) { return each.start.time_ns; }));
    Kernel& kernel = kernels[other.task_of(op).kernel];
    kernel.counts.resize(benchmark.windows.size());
    ++kernel.counts[static_cast<std::size_t>(window - benchmark.windows.begin())];
    if (!known_complete_by(other, op, window->stop.time_ns)) kernel.escaping.push_back(op);
  }
  std::vector<OpId> escaping;
  for (const auto& [name, kernel] : kernels) {
    if (keeps_step(kernel.counts))
      escaping.insert(escaping.end(), kernel.escaping.begin(), kernel.escaping.end());
  }
  std::ranges::sort(escaping);
  return escaping;
}

// Another rank, or another program: it launches or makes marks from the benchmark's own lines, or
// times its own work.
bool is_peer(const Evidence& evidence, const Process& other, std::span<const OpId> kernels) {
  const auto is_own_window = [&](const Benchmark& each) {
    return each.process == &other && !each.by_library &&
           (each.window_at(other.ops[kernels.back()].origin.entry) != nullptr ||
            (each.has_work() && each.windows.size() >= evidence.benchmark.windows.size()));
  };
  const auto line_of = [&](const Origin& call, trace::TextId kernel = {}) {
    const auto frames = evidence.roles.from_user(call.stack, kernel);
    return frames.empty() ? std::nullopt : std::optional(Symbols::key_of(frames.front()));
  };
  const auto is_same_mark = [&](OpId record) {
    const auto line = line_of(other.ops[record].origin);
    return line && line == line_of(evidence.benchmark.first().start);
  };
  const TimedWork& timed = evidence.survey.timed_work(evidence.benchmark);
  const auto is_same_launch = [&](OpId op) {
    const Task& task = other.task_of(op);
    const auto line = line_of(other.ops[op].origin, task.kernel);
    return line && timed.lines.contains(*line) && timed.kernels.contains({task.kernel, task.grid});
  };
  return std::ranges::any_of(evidence.all, is_own_window) ||
         std::ranges::any_of(other.timing_records, is_same_mark) ||
         std::ranges::any_of(kernels, is_same_launch);
}

}  // namespace

void check_process_escape(const Evidence& evidence, Judgement& judgement) {
  const Benchmark& benchmark = evidence.benchmark;
  if (evidence.run.processes.size() < 2 ||
      !std::ranges::is_sorted(benchmark.windows, {},
                              [](const Window& window) { return window.start.time_ns; })) {
    return;
  }
  for (const Process& other : evidence.run.processes) {
    // Programs that run one after another have nothing to do with each other.
    if (&other == &evidence.process || other.identity.time_ns > benchmark.last().stop.time_ns)
      continue;
    const std::vector<OpId> escaping = escaping_kernels(benchmark, other);
    if (escaping.empty()) continue;
    if (is_peer(evidence, other, escaping)) {
      judgement.decisions.add_work(Reason::other_process, other, escaping.front(), escaping.size());
      continue;
    }
    const Wording wording(evidence.symbols, other);
    if (other.identity.parent_pid != evidence.process.identity.pid &&
        std::ranges::any_of(benchmark.last().work,
                            [&](OpId op) { return handles_data(evidence.process, op); })) {
      judgement.causes.push_back(
          {CauseId::other_process,
           fmt::format("another process's kernel at {} keeps step with the windows, and is not "
                       "seen to end inside them",
                       location_text(wording.work_site(escaping.front()).stack))});
      continue;
    }
    judgement.findings.push_back(
        {.rule = Rule::process_escape,
         .severity = Severity::error,
         .message = fmt::format("another process runs {} outside the {}", wording.work(escaping),
                                counted(benchmark.windows.size(), "window")),
         .explanation =
             "That process's kernels keep step with the timed calls, but the timer stops "
             "before it has seen them finish.",
         .fix = "have that process synchronize and reply, and wait for the reply before the timer "
                "stops",
         .count = escaping.size(),
         .sites = {wording.work_site(escaping.front()), evidence.timer_site()}});
  }
}

}  // namespace gaia::analysis
