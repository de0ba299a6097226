// A thread that works for the benchmark, and submits kernels outside all windows. It is judged over
// the whole benchmark, since one iteration's escape can land in the next window.
#include <fmt/core.h>

#include "analysis/checks/check.h"
#include "analysis/inference/autograd.h"
#include "analysis/inference/helper_threads.h"

namespace gaia::analysis {
namespace {

// Spares a sweep of many benchmarks a search of the whole process for each.
bool has_suspect(const Evidence& evidence) {
  const Process& process = evidence.process;
  const Origin& start = evidence.benchmark.first().start;
  return std::ranges::any_of(process.threads, [&](const Thread& thread) {
    return &thread != &process.threads[start.thread] && thread.last_op != kNoOp &&
           process.ops[thread.last_op].origin.entry >= start.entry &&
           !is_autograds(evidence.roles, thread);
  });
}

// Threads that run this same harness each time their own work.
bool answers_for_itself(const Evidence& evidence, ThreadId thread) {
  // Autograd's threads run while their caller waits, so they are never left behind by it.
  if (is_autograds(evidence.roles, evidence.process.threads[thread])) return true;
  return std::ranges::any_of(evidence.survey.benchmarks(), [&](const Benchmark* other) {
    return other->has_work() && std::ranges::any_of(other->windows, [&](const Window& window) {
             return window.start.thread == thread &&
                    evidence.symbols.place(window.start.stack) ==
                        evidence.symbols.place(evidence.benchmark.first().start.stack);
           });
  });
}

struct Escaped {
  std::vector<OpId> kernels;
  std::vector<std::size_t> inside;  // how many of the threads' kernels each window does hold
  std::set<std::size_t> periods;    // from one start mark to the next, in which the threads launch
  std::set<std::size_t> escaping_periods;
  bool spawned_inside = false;
};

Escaped find_escaped(const Evidence& evidence, const std::set<ThreadId>& helpers) {
  const Process& process = evidence.process;
  const Benchmark& benchmark = evidence.benchmark;
  Escaped escaped{.inside = std::vector<std::size_t>(benchmark.windows.size())};
  for (OpId op = process.first_op_from(benchmark.first().start.entry); op < process.ops.next_id();
       ++op) {
    const Origin& origin = process.ops[op].origin;
    if (!helpers.contains(origin.thread) || !process.runs_kernel(op)) continue;
    const std::size_t period = benchmark.windows_begun_by(origin.entry) - 1;
    const Window& window = benchmark.windows[period];
    escaped.periods.insert(period);
    // A launch that overlaps a mark is outside it.
    if (std::ranges::binary_search(window.work, op)) {
      ++escaped.inside[period];
    } else if (window.contains(origin.entry) || !evidence.survey.is_timed(op)) {
      const std::optional<Origin>& spawned = process.threads[origin.thread].spawned;
      escaped.spawned_inside =
          escaped.spawned_inside || (spawned && benchmark.window_at(spawned->entry) != nullptr);
      escaped.kernels.push_back(op);
      escaped.escaping_periods.insert(period);
    }
  }
  return escaped;
}

// As against a further, untimed call such as a check, or a later phase of the program.
bool belongs_to_windows(const Evidence& evidence, const Escaped& escaped) {
  const Benchmark& benchmark = evidence.benchmark;
  const std::size_t most_windows = std::max<std::size_t>(2, benchmark.windows.size() / 2);
  const bool each_holds_its_share =
      escaped.inside.front() > 0 &&
      std::ranges::adjacent_find(escaped.inside, std::not_equal_to()) == escaped.inside.end();
  if (escaped.kernels.empty() ||
      (each_holds_its_share && escaped.escaping_periods.size() < most_windows))
    return false;
  const bool all_late = !benchmark.has_work() &&
                        escaped.kernels.size() >= benchmark.windows.size() &&
                        benchmark.kind() == WindowKind::event;
  return escaped.spawned_inside || escaped.periods.size() >= most_windows || all_late;
}

}  // namespace

void check_thread_escape(const Evidence& evidence, Judgement& judgement) {
  const Process& process = evidence.process;
  const Benchmark& benchmark = evidence.benchmark;
  if (!has_suspect(evidence)) return;
  std::vector<const Window*> windows;
  for (const Window& window : benchmark.windows) {
    if (window.start.thread == benchmark.first().start.thread) windows.push_back(&window);
  }
  auto [helpers, readers] = classify_threads(process, windows);
  for (const ThreadId reader : readers) {
    OpId op = process.threads[reader].last_op;
    while (op != kNoOp && (!process.does_work(op) || process.ops[op].origin.thread != reader)) --op;
    if (op != kNoOp) judgement.decisions.add_work(Reason::reader_thread, process, op);
  }
  std::erase_if(helpers, [&](ThreadId thread) { return answers_for_itself(evidence, thread); });
  if (helpers.empty()) return;

  const Escaped found = find_escaped(evidence, helpers);
  if (!belongs_to_windows(evidence, found)) return;
  const std::vector<OpId>& escaped = found.kernels;

  Finding finding{
      .rule = Rule::thread_escape,
      .severity = Severity::error,
      .message =
          fmt::format("another thread launches {} outside the {}", evidence.wording.work(escaped),
                      counted(benchmark.windows.size(), "window")),
      .explanation =
          "That thread's work recurs with the timed calls, but the timer stops before the "
          "thread has submitted it.",
      .fix = "wait for the thread (join it, or take its future's result) before the timer stops",
      .count = escaped.size(),
      .sites = {evidence.wording.work_site(escaped.front())}};
  if (const auto& spawned = process.threads[process.ops[escaped.front()].origin.thread].spawned) {
    finding.sites.push_back(evidence.wording.site(*spawned, "starts that thread"));
  }
  finding.sites.push_back(evidence.timer_site());
  judgement.findings.push_back(std::move(finding));
}

}  // namespace gaia::analysis
