// Marks that are not the harness's own, and timer functions that are not the system's.
#include <fmt/core.h>

#include "analysis/checks/check.h"

namespace gaia::analysis {
namespace {

// A kernel on the window's data, as against a flush.
bool is_stage_of(const Process& process, const Window& window, OpId op) {
  if (!process.runs_kernel(op)) return false;
  if (takes_two_buffers(process, op)) return true;
  BufferSet buffers;
  buffers.add(process, op);
  return window.work.empty() ? handles_data(process, op)
                             : std::ranges::any_of(window.work, [&](OpId timed) {
                                 return buffers.touched_by(process, timed);
                               });
}

// The record of the same event that `record` replaced unread, or kNoOp.
OpId replaced_by(const Process& process, OpId record) {
  const auto* const pair =
      std::ranges::lower_bound(process.replaced_records, record, {}, &ReplacedRecord::next);
  return pair != process.replaced_records.end() && pair->next == record ? pair->unread : kNoOp;
}

// The start event was recorded earlier in this same pass: on its stream, and since the last stop.
OpId first_start_of(const Process& process, const Window& window) {
  const OpId first = replaced_by(process, window.start_op);
  const OpId last_stop = replaced_by(process, window.stop_op);
  const bool is_in_pass = first != kNoOp && (last_stop == kNoOp || last_stop < first) &&
                          process.ops[first].stream == process.ops[window.start_op].stream;
  return is_in_pass ? first : kNoOp;
}

// This needs neither symbols nor stacks.
void check_restarts(const Evidence& evidence, Judgement& judgement) {
  const Process& process = evidence.process;
  const std::span<const Window> windows = evidence.benchmark.windows;
  const auto is_restarted = [&](const Window& window) {
    return first_start_of(process, window) != kNoOp;
  };
  if (windows.size() < 2 || !std::ranges::all_of(windows, is_restarted)) return;
  const Window& window = windows.back();
  const Origin& first = process.ops[first_start_of(process, window)].origin;
  std::vector<OpId> left_out = work_between(process, first, window.start);
  std::erase_if(left_out,
                [&](OpId op) { return !process.runs_kernel(op) || evidence.survey.is_timed(op); });
  if (left_out.empty()) return;
  const auto stage =
      std::ranges::find_if(left_out, [&](OpId op) { return is_stage_of(process, window, op); });
  if (stage == left_out.end())
    return judgement.decisions.add_work(Reason::replaced_start, process, left_out.front(),
                                        windows.size());
  auto [earlier, again] = evidence.wording.mark_sites(first, window.start, "records it first",
                                                      "records the start event again");
  judgement.findings.push_back(
      {.rule = Rule::timer_tamper,
       .severity = Severity::error,
       .message = "the start event is recorded again in each pass, after a first stage of the work",
       .explanation = "Only an event's last record counts, so the window leaves that stage out.",
       .fix = "record the start event once, before all the work",
       .count = windows.size(),
       .sites = {std::move(again), std::move(earlier), evidence.wording.work_site(*stage)}});
}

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
      return other.size() >= 2 && same_line(other.back(), path.back()) &&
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
      if (is_stage_of(process, window, op) && !evidence_.survey.is_timed(op)) return op;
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
  if (!judgement.has_error()) check_restarts(evidence, judgement);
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
