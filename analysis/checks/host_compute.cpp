// A window that uploads what the CPU computed, with a timer that does not see the CPU. Events miss
// it while the start event still waits behind other work; a profiler's kernel times always do.
#include <fmt/core.h>

#include "analysis/checks/check.h"
#include "analysis/report/statistics.h"

namespace gaia::analysis {
namespace {

// A framework's own cost for an upload stays well below this.
constexpr double kLeastComputeUs = 250;
constexpr double kLeastRatio = 2;

}  // namespace

void check_host_compute(const Evidence& evidence, Judgement& judgement) {
  const Process& process = evidence.process;
  const Benchmark& benchmark = evidence.benchmark;
  if (benchmark.kind() != WindowKind::event && benchmark.kind() != WindowKind::cupti) return;

  OpId upload = kNoOp;
  std::vector<double> cpu_times;
  for (const Window& window : benchmark.windows) {
    // The stretch since the previous submission: launching many kernels is no computation.
    std::uint64_t since = window.start.thread_cpu_ns;
    double longest_us = 0;
    for (const OpId op : window.work) {
      const Origin& origin = process.ops[op].origin;
      if (origin.thread != window.start.thread) continue;
      const double stretch_us =
          static_cast<double>(origin.thread_cpu_ns - std::exchange(since, origin.thread_cpu_ns)) /
          1000;
      if (process.task_of(op).is_upload() && stretch_us > longest_us) {
        longest_us = stretch_us;
        upload = op;
      }
    }
    cpu_times.push_back(longest_us);
  }
  const double cpu_us = median(cpu_times).value_or(0);
  const std::optional<double> reported_us = median(reported_times_us(benchmark));
  if (cpu_us < kLeastComputeUs || cpu_us < kLeastRatio * reported_us.value_or(0)) return;

  // An upload that a timed kernel computes on is that kernel's input.
  const TimedWork& timed = evidence.survey.timed_work(benchmark);
  BufferSet uploaded;
  uploaded.add(process, upload);
  const bool is_input = std::ranges::any_of(timed.ops, [&](OpId op) {
    return op > upload && process.runs_kernel(op) && uploaded.touched_by(process, op);
  });
  // A profile holds whatever the program does meanwhile, and claims no time for the CPU.
  if (is_input && !reported_us) return;
  judgement.findings.push_back(
      {.rule = Rule::host_compute,
       .severity = is_input ? Severity::warning : Severity::error,
       .message = fmt::format(
           "the CPU computes for {} before an upload, and the timer {}", duration_text(cpu_us),
           reported_us ? "reports " + duration_text(*reported_us) : "counts device time only"),
       .explanation = is_input
                          ? "A timed kernel takes the upload, so this may be only the preparation "
                            "of its input."
                          : "No timed kernel takes the upload, so it is the result, and the time "
                            "that made it is not in the figure.",
       .fix = "compute on the GPU, or time the call with a host clock between two device "
              "synchronizations",
       .count = benchmark.windows.size(),
       .sites = {evidence.wording.work_site(upload), evidence.timer_site()}});
}

}  // namespace gaia::analysis
