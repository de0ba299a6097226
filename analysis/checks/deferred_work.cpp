// Windows that do some work, and leave the rest to a hook that runs when their result is used.
// Other work between windows may be the harness's own check, so nothing else counts here; windows
// with no work at all are idle_windows.cpp's.
#include "analysis/checks/check.h"

namespace gaia::analysis {

void check_deferred_work(const Evidence& evidence, Judgement& judgement) {
  const Process& process = evidence.process;
  const Benchmark& benchmark = evidence.benchmark;
  if (judgement.has_error() || !benchmark.has_work()) return;
  const TimedWork& timed = evidence.survey.timed_work(benchmark);

  OpId deferred = kNoOp;
  for (const auto& [stack, launches] : evidence.survey.kernels_by_stack()) {
    if (!evidence.roles.is_in_value_hook(stack)) continue;
    std::set<std::size_t> followed;
    for (const OpId op : launches) {
      // A subclass that computes at once passes through its hook when it is timed, too.
      if (evidence.survey.is_timed(op)) return;
      if (computes(process, op) && timed.kernel_buffers.touched_by(process, op)) {
        followed.insert(benchmark.windows_begun_by(process.ops[op].origin.entry));
      }
    }
    followed.erase(0);
    if (followed.size() >= std::max<std::size_t>(2, benchmark.windows.size() / 2)) {
      deferred = std::min(deferred, launches.front());
    }
  }
  if (deferred == kNoOp) return;
  judgement.findings.push_back(
      {.rule = Rule::deferred_work,
       .severity = Severity::error,
       .message = "part of the work is submitted only when the result is used",
       .explanation =
           "After the windows, a hook that runs on a value's use computes on their buffers.",
       .fix = "submit the work in the timed call, or use its result before the timer stops",
       .count = benchmark.windows.size(),
       .sites = {evidence.wording.work_site(deferred), evidence.timer_site()}});
}

}  // namespace gaia::analysis
