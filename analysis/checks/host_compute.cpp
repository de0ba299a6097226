// CPU work between the marks that the timer does not see. Events miss it while the start event
// still waits behind other work; a profiler's kernel times always do.
#include <fmt/core.h>

#include "analysis/checks/check.h"
#include "analysis/report/statistics.h"

namespace gaia::analysis {
namespace {

// A framework's own cost for an upload stays well below the first, and for a launch below the
// second.
constexpr double kLeastComputeUs = 250;
constexpr double kLeastComputeWithoutUploadUs = 1000;
constexpr double kLeastRatio = 2;

struct CpuStretch {
  double us = 0;         // the median of each window's longest
  OpId ends_at = kNoOp;  // in the last window; kNoOp for the stop mark
};

// Each runs from one submission to the next: launching many kernels is no computation.
CpuStretch longest_cpu_stretch(const Benchmark& benchmark, bool only_before_uploads) {
  const Process& process = *benchmark.process;
  CpuStretch stretch;
  std::vector<double> times;
  for (const Window& window : benchmark.windows) {
    std::uint64_t since = window.start.thread_cpu_ns;
    double& longest_us = times.emplace_back();
    const auto reach = [&](const Origin& origin, OpId op, bool counts) {
      if (origin.thread != window.start.thread) return;
      const double us =
          static_cast<double>(origin.thread_cpu_ns - std::exchange(since, origin.thread_cpu_ns)) /
          1000;
      if (!counts || us <= longest_us) return;
      longest_us = us;
      stretch.ends_at = op;
    };
    for (const OpId op : window.work)
      reach(process.ops[op].origin, op, !only_before_uploads || process.task_of(op).is_upload());
    reach(window.stop, kNoOp, !only_before_uploads);
  }
  stretch.us = median(times).value_or(0);
  return stretch;
}

bool feeds_timed_kernel(const Evidence& evidence, OpId upload) {
  BufferSet uploaded;
  uploaded.add(evidence.process, upload);
  return std::ranges::any_of(evidence.survey.timed_work(evidence.benchmark).ops, [&](OpId op) {
    return op > upload && evidence.process.runs_kernel(op) &&
           uploaded.touched_by(evidence.process, op);
  });
}

}  // namespace

void check_host_compute(const Evidence& evidence, Judgement& judgement) {
  const Benchmark& benchmark = evidence.benchmark;
  if (benchmark.kind() != WindowKind::event && benchmark.kind() != WindowKind::cupti) return;
  const bool is_profile = benchmark.kind() == WindowKind::cupti;
  const std::optional<double> reported_us = median(reported_times_us(benchmark));
  const double hidden_from_us = kLeastRatio * reported_us.value_or(0);

  CpuStretch cpu = longest_cpu_stretch(benchmark, /*only_before_uploads=*/true);
  const bool uploads = cpu.us >= std::max(kLeastComputeUs, hidden_from_us);
  // A profile holds whatever the program does meanwhile, and claims no time for the CPU.
  if (is_profile && (!uploads || feeds_timed_kernel(evidence, cpu.ends_at))) return;
  if (!uploads) {
    cpu = longest_cpu_stretch(benchmark, /*only_before_uploads=*/false);
    // A first call may compile, and work that escapes has been reported.
    if (benchmark.windows.size() < 2 || !reported_us || judgement.has_error() ||
        cpu.us < std::max(kLeastComputeWithoutUploadUs, hidden_from_us)) {
      return;
    }
  }
  judgement.findings.push_back(
      {.rule = Rule::host_compute,
       .severity = Severity::error,
       .message = fmt::format(
           "the CPU computes for {} {}, and the timer {}", duration_text(cpu.us),
           uploads ? "before an upload" : "between the marks",
           reported_us ? "reports " + duration_text(*reported_us) : "counts device time only"),
       .explanation = is_profile ? "No timed kernel takes the upload, so it is the result, and the "
                                   "time that made it is not in the figure."
                                 : "The start event still waits behind other work meanwhile, so "
                                   "that time is not in the figure.",
       .fix = "compute on the GPU, or time the call with a host clock between two device "
              "synchronizations",
       .count = benchmark.windows.size(),
       .sites = {cpu.ends_at != kNoOp
                     ? evidence.wording.work_site(cpu.ends_at)
                     : evidence.wording.site(benchmark.last().stop, "stops the timer"),
                 evidence.timer_site()}});
}

}  // namespace gaia::analysis
