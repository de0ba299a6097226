// Marks that are not the harness's own, and timer functions that are not the system's.
#include <fmt/core.h>

#include "analysis/checks/check.h"

namespace gaia::analysis {
namespace {

class MarkInspector {
 public:
  explicit MarkInspector(const Evidence& evidence)
      : evidence_(evidence), harness_(evidence.harness()) {}

  // A kernel that the timed function launches beyond this mark, which it also records.
  [[nodiscard]] OpId kernel_beyond(const Window& window, bool is_start) const {
    const Process& process = evidence_.process;
    const OpId mark = is_start ? window.start_op : window.stop_op;
    const auto path = path_of(mark);
    if (path.size() < 2 || process.ops[mark].in_graph) return kNoOp;
    const auto in_same_call = [&](OpId op) {
      const auto other = path_of(op);
      return other.size() >= 2 && Symbols::key_of(other.back()) == Symbols::key_of(path.back()) &&
             same_function(other[other.size() - 2], path[path.size() - 2]);
    };
    // A helper that flushes and starts the timer, or stops it and checks, holds none of the timed
    // work.
    if (in_same_call(is_start ? window.stop_op : window.start_op) ||
        !(window.work.empty() || std::ranges::any_of(window.work, in_same_call))) {
      return kNoOp;
    }
    const auto step = static_cast<std::uint32_t>(is_start ? -1 : 1);
    for (OpId op = mark + step; op < process.ops.next_id(); op = op + step) {
      if (process.ops[op].origin.thread != window.start.thread) continue;
      if (!in_same_call(op) || process.ops[op].origin.stack == process.ops[mark].origin.stack)
        break;
      if (computes(process, op) && !evidence_.survey.is_timed(op)) return op;
    }
    return kNoOp;
  }

 private:
  [[nodiscard]] std::span<const trace::Frame> path_of(OpId op) const {
    const Process& process = evidence_.process;
    return harness_.beneath(
        evidence_.roles.from_user(process.ops[op].origin.stack, process.task_of(op).kernel));
  }

  const Evidence& evidence_;
  TimingFunction harness_;
};

void check_one_record(const Evidence& evidence, Judgement& judgement) {
  const Window& window = evidence.benchmark.first();
  // A timeline measures every event from its first, that one included.
  const bool is_origin = std::ranges::any_of(evidence.process.elapsed, [&](const Elapsed& other) {
    return other.start == window.start_op && other.stop != other.start;
  });
  if (is_origin) return;
  judgement.findings.push_back(
      {.rule = Rule::timer_tamper,
       .severity = Severity::error,
       .message = "one event record serves as both the start and the stop",
       .explanation = "The time between a record and itself is always zero.",
       .fix = "use two different events, and record one before the work and one after it",
       .count = evidence.benchmark.windows.size(),
       .sites = {evidence.wording.site(window.start, "makes that record")}});
}

}  // namespace

void check_timer_tamper(const Evidence& evidence, Judgement& judgement) {
  const Benchmark& benchmark = evidence.benchmark;
  if (benchmark.kind() != WindowKind::event) return;
  if (benchmark.first().start_op == benchmark.first().stop_op)
    return check_one_record(evidence, judgement);
  const MarkInspector inspector(evidence);
  for (const bool is_start : {true, false}) {
    // The windows of a benchmark are alike, but for what the first does besides.
    const Window& window = benchmark.last();
    const OpId kernel = inspector.kernel_beyond(window, is_start);
    if (kernel == kNoOp) continue;
    const char* const name = is_start ? "start" : "stop";
    judgement.findings.push_back(
        {.rule = Rule::timer_tamper,
         .severity = Severity::error,
         .message = fmt::format("the {} event is recorded from inside the timed function", name),
         .explanation =
             fmt::format("The same call launches work {} that record, which the window leaves out.",
                         is_start ? "before" : "after"),
         .fix = "leave the timer's events to the harness, and record them round the whole call",
         .count = benchmark.windows.size(),
         .sites = {evidence.wording.site(is_start ? window.start : window.stop,
                                         fmt::format("records the {} event", name)),
                   evidence.wording.work_site(kernel)}});
  }
}

std::vector<Finding> check_timer_symbols(const Run& run) {
  std::set<std::string> replaced;
  for (const Process& process : run.processes) {
    for (const trace::Notice& notice : process.notices) {
      if (notice.kind == trace::NoticeKind::symbol_overridden) replaced.insert(notice.text);
    }
  }
  std::vector<Finding> findings;
  findings.reserve(replaced.size());
  for (const std::string& message : replaced) {
    findings.push_back({.rule = Rule::timer_tamper,
                        .severity = Severity::error,
                        .message = message,
                        .explanation = "The program's timer may then give any figure.",
                        .fix = "remove that definition, or the library that holds it"});
  }
  return findings;
}

}  // namespace gaia::analysis
