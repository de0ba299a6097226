// Another process whose kernels keep step with the windows, but do not all run inside them.
// Processes share no sequence numbers, so this check alone goes by the host's clock.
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

}  // namespace

void check_process_escape(const Evidence& evidence, Judgement& judgement) {
  const Benchmark& benchmark = evidence.benchmark;
  if (evidence.run.processes.size() < 2 ||
      !std::ranges::is_sorted(benchmark.windows, {},
                              [](const Window& window) { return window.start.time_ns; })) {
    return;
  }
  for (const Process& other : evidence.run.processes) {
    // One that has windows of its own, such as another rank, is judged by those.
    const bool times_itself = std::ranges::any_of(evidence.all, [&](const Benchmark& each) {
      return each.process == &other && !each.by_library && each.has_work() &&
             each.windows.size() >= benchmark.windows.size();
    });
    if (&other == &evidence.process || times_itself) continue;
    const std::vector<OpId> escaping = escaping_kernels(benchmark, other);
    if (escaping.empty()) continue;
    const Wording wording(evidence.symbols, other);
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
