#include "analysis/verdict/gate_windows.h"

#include <map>

#include "analysis/checks/evidence_gaps.h"
#include "analysis/inference/find_windows.h"

namespace gaia::analysis {
namespace {

using MarkRole = trace::GateMark::Role;

// Moves all but the last `kept` to `rest`.
std::vector<Window> keep_last(std::vector<Window> windows, std::size_t kept,
                              std::vector<Window>& rest) {
  const auto first = windows.end() - static_cast<std::ptrdiff_t>(std::min(kept, windows.size()));
  std::move(windows.begin(), first, std::back_inserter(rest));
  windows.erase(windows.begin(), first);
  return windows;
}

}  // namespace

WorkerWindows::WorkerWindows(const Run* its_run, const std::optional<WindowOrder>& order)
    : run(its_run) {
  if (run == nullptr || !order) return;
  for (const Process& each : run->processes) {
    if (each.identity.pid == order->pid && !has_lost_calls(each) && !each.gate_marks.empty())
      process = &each;
  }
  if (process == nullptr) return;

  std::map<MarkRole, std::size_t> allowed{{MarkRole::fenced_start, order->fenced},
                                          {MarkRole::drained_start, order->drained},
                                          {MarkRole::lead_in_start, order->drained},
                                          {MarkRole::backlog_start, order->backlog}};
  std::map<Sequence, MarkRole> starts;
  for (const auto& [origin, role] : process->gate_marks) {
    starts.emplace(origin.entry, role);
    if (allowed[role] > 0) {
      --allowed[role];
    } else if (out_of_turn == nullptr || role == MarkRole::misplaced) {
      out_of_turn = &origin;
    }
  }
  std::map<MarkRole, std::vector<Window>> made;
  for (Window& window : find_event_windows(*process)) {
    if (const auto start = starts.find(window.start.entry); start != starts.end())
      made[start->second].push_back(std::move(window));
  }
  is_as_ordered = made[MarkRole::fenced_start].size() == order->fenced &&
                  made[MarkRole::drained_start].size() == order->drained &&
                  made[MarkRole::backlog_start].size() == order->backlog && order->backlog > 0;

  calls_in_drained = std::max<std::size_t>(1, order->calls_in_drained);
  for (Window& window : made[MarkRole::drained_start]) {
    if (window.reported_us) *window.reported_us /= static_cast<double>(calls_in_drained);
  }
  std::vector<Window> rest = std::move(made[MarkRole::lead_in_start]);
  has_lead_ins = !rest.empty();
  backlog = Benchmark::of(*process, std::move(made[MarkRole::backlog_start]));
  fenced = Benchmark::of(
      *process, keep_last(std::move(made[MarkRole::fenced_start]), order->kept_fenced, rest));
  drained = Benchmark::of(
      *process, keep_last(std::move(made[MarkRole::drained_start]), order->kept_drained, rest));
  keep_sorted(rest, [](const Window& window) { return window.start.entry; });
  uncounted = Benchmark::of(*process, std::move(rest));
}

}  // namespace gaia::analysis
