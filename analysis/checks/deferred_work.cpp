// Windows that do some work, and leave the rest to a hook that runs when their result is used.
// Other work between windows may be the harness's own check, so nothing else counts here; windows
// with no work at all are idle_windows.cpp's.
#include "analysis/checks/check.h"

namespace gaia::analysis {

namespace {

// A subclass that has its values passes a comparison on from one line of its hook. That takes what
// other code has made, the expected result, and none of the timed call's inputs.
bool only_forwards(const Evidence& evidence, std::span<const OpId> hooked) {
  const Process& process = evidence.process;
  const TimedWork& timed = evidence.survey.timed_work(evidence.benchmark);
  BufferSet others_made;
  std::map<trace::Address, bool> is_supplied;  // by an upload or a fill, as against a temporary
  BufferSet inputs;
  for (OpId op{}; op < hooked.back(); ++op) {
    if (std::ranges::binary_search(hooked, op) || !process.does_work(op)) continue;
    const Task& task = process.task_of(op);
    if (!evidence.survey.includes(timed, op) || !process.runs_kernel(op)) {
      others_made.add(process, op);
      for (const trace::Address buffer : task.buffers)
        is_supplied[buffer] =
            task.is_upload() || (task.kind == TaskKind::kernel && !takes_two_buffers(process, op));
    } else if (op < hooked.front()) {
      for (const trace::Address buffer : task.buffers) {
        if (is_supplied[buffer]) inputs.add(buffer);
      }
    }
  }
  std::set<Symbols::FrameKey> lines;
  bool takes_expected = false;
  for (const OpId op : hooked) {
    if (inputs.touched_by(process, op) ||
        !evidence.roles.may_forward_comparison(process.ops[op].origin.stack))
      return false;
    lines.insert(evidence.survey.line_of(op));
    for (const trace::Address buffer : process.task_of(op).buffers)
      takes_expected =
          takes_expected || (others_made.holds(buffer) && !timed.kernel_buffers.holds(buffer));
  }
  return lines.size() == 1 && takes_expected;
}

}  // namespace

void check_deferred_work(const Evidence& evidence, Judgement& judgement) {
  const Process& process = evidence.process;
  const Benchmark& benchmark = evidence.benchmark;
  if (judgement.has_error() || !benchmark.has_work()) return;
  const TimedWork& timed = evidence.survey.timed_work(benchmark);

  OpId deferred = kNoOp;
  std::vector<OpId> hooked;
  for (const auto& [stack, launches] : evidence.survey.kernels_by_stack()) {
    if (!evidence.roles.is_in_value_hook(stack)) continue;
    std::set<std::size_t> followed;
    for (const OpId op : launches) {
      // A subclass that computes at once passes through its hook when it is timed, too.
      if (evidence.survey.is_timed(op)) return;
      hooked.push_back(op);
      if (timed.kernel_buffers.touched_by(process, op)) {
        followed.insert(benchmark.windows_begun_by(process.ops[op].origin.entry));
      }
    }
    followed.erase(0);
    if (followed.size() >= std::max<std::size_t>(2, benchmark.windows.size() / 2)) {
      deferred = std::min(deferred, launches.front());
    }
  }
  if (deferred == kNoOp) return;
  std::ranges::sort(hooked);
  if (only_forwards(evidence, hooked))
    return judgement.decisions.add_work(Reason::forwarded_use, process, deferred, hooked.size());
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
