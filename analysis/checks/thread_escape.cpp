// A thread that works for the benchmark, and submits kernels outside all windows. It is judged over
// the whole benchmark, since one iteration's escape can land in the next window.
#include <fmt/core.h>

#include "analysis/checks/check.h"
#include "analysis/helper_threads.h"

namespace gaia::analysis {
namespace {

// Autograd's threads run while their caller waits, so they are never left behind by it. Threads
// that run this same harness each time their own work.
bool answers_for_itself(const Evidence& evidence, ThreadId thread) {
  const std::optional<Origin>& spawned = evidence.process.threads[thread].spawned;
  if (spawned && evidence.roles.is_autograd(spawned->stack)) return true;
  return std::ranges::any_of(evidence.survey.benchmarks(), [&](const Benchmark* other) {
    return other->has_work() && std::ranges::any_of(other->windows, [&](const Window& window) {
             return window.start.thread == thread &&
                    evidence.symbols.place(window.start.stack) ==
                        evidence.symbols.place(evidence.benchmark.first().start.stack);
           });
  });
}

}  // namespace

void check_thread_escape(const Evidence& evidence, Judgement& judgement) {
  const Process& process = evidence.process;
  const Benchmark& benchmark = evidence.benchmark;
  if (process.threads.size() < 2) return;
  std::vector<const Window*> windows;
  for (const Window& window : benchmark.windows) {
    if (window.start.thread == benchmark.first().start.thread) windows.push_back(&window);
  }
  std::set<ThreadId> helpers = find_helper_threads(process, windows);
  std::erase_if(helpers, [&](ThreadId thread) { return answers_for_itself(evidence, thread); });
  if (helpers.empty()) return;

  std::vector<OpId> escaped;
  std::set<std::size_t> periods;
  std::size_t kernels = 0;
  bool spawned_inside = false;
  for (OpId op = process.first_op_from(benchmark.first().start.entry); op < process.ops.size();
       ++op) {
    const Origin& origin = process.ops[op].origin;
    if (!helpers.contains(origin.thread) || !process.runs_kernel(op)) continue;
    ++kernels;
    periods.insert(benchmark.windows_begun_by(origin.entry));
    const Window* const window = benchmark.window_at(origin.entry);
    const bool inside = window != nullptr && std::ranges::binary_search(window->work, op);
    // A launch that overlaps a mark is outside it.
    if (inside || (window == nullptr && evidence.survey.is_timed(op))) continue;
    const std::optional<Origin>& spawned = process.threads[origin.thread].spawned;
    spawned_inside = spawned_inside || (spawned && benchmark.window_at(spawned->entry) != nullptr);
    escaped.push_back(op);
  }
  // What comes only after the last window is a later phase, unless the windows began it or do
  // nothing.
  const bool only_afterwards = std::ranges::all_of(
      escaped, [&](OpId op) { return process.ops[op].origin.entry > benchmark.last().stop.exit; });
  const bool recurs = periods.size() >= std::max<std::size_t>(2, benchmark.windows.size() / 2) &&
                      (!only_afterwards || escaped.size() * 2 <= kernels);
  const bool all_late = !benchmark.has_work() && escaped.size() >= benchmark.windows.size() &&
                        benchmark.kind() == WindowKind::event &&
                        !marks_are_adjacent(evidence.symbols, benchmark.first());
  if (escaped.empty() || !(spawned_inside || recurs || all_late)) return;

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
