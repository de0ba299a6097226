#include "analysis/verdict/gate_windows.h"

#include <deque>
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

using WindowsByRole = std::map<MarkRole, std::deque<Window>>;

std::vector<Window> take_first(std::deque<Window>& windows, std::size_t count) {
  std::vector<Window> taken;
  for (; taken.size() < count && !windows.empty(); windows.pop_front())
    taken.push_back(std::move(windows.front()));
  return taken;
}

WorkloadWindows take_workload(const Process& process, WindowsByRole& made,
                              const WindowOrder& order) {
  std::vector<Window> fenced = take_first(made[MarkRole::fenced_start], order.fenced);
  std::vector<Window> drained = take_first(made[MarkRole::drained_start], order.drained);
  std::vector<Window> backlog = take_first(made[MarkRole::backlog_start], order.backlog);
  std::deque<Window>& lead_ins = made[MarkRole::lead_in_start];
  const auto leads_in = [&](const Window& window) {
    return !drained.empty() && window.start.entry < drained.back().start.entry;
  };
  std::vector<Window> rest =
      take_first(lead_ins, static_cast<std::size_t>(std::ranges::count_if(lead_ins, leads_in)));

  WorkloadWindows taken{.process = &process,
                        .calls_in_drained = std::max<std::size_t>(1, order.calls_in_drained),
                        .has_lead_ins = !rest.empty(),
                        .is_as_ordered = fenced.size() == order.fenced &&
                                         drained.size() == order.drained &&
                                         backlog.size() == order.backlog && order.backlog > 0};
  for (Window& window : drained) {
    if (window.reported_us) *window.reported_us /= static_cast<double>(taken.calls_in_drained);
  }
  taken.backlog = Benchmark::of(process, std::move(backlog));
  taken.fenced = Benchmark::of(process, keep_last(std::move(fenced), order.kept_fenced, rest));
  taken.drained = Benchmark::of(process, keep_last(std::move(drained), order.kept_drained, rest));
  keep_sorted(rest, [](const Window& window) { return window.start.entry; });
  taken.uncounted = Benchmark::of(process, std::move(rest));
  return taken;
}

}  // namespace

WorkerWindows::WorkerWindows(const Run* its_run, std::span<const WindowOrder> orders)
    : run(its_run), workloads(orders.size()) {
  if (run == nullptr || orders.empty()) return;
  for (const Process& each : run->processes) {
    if (each.identity.pid == orders.front().pid && !has_lost_calls(each) &&
        !each.gate_marks.empty())
      process = &each;
  }
  if (process == nullptr) return;

  std::map<MarkRole, std::size_t> allowed;
  for (const WindowOrder& order : orders) {
    allowed[MarkRole::fenced_start] += order.fenced;
    allowed[MarkRole::drained_start] += order.drained;
    allowed[MarkRole::lead_in_start] += order.drained;
    allowed[MarkRole::backlog_start] += order.backlog;
  }
  std::map<Sequence, MarkRole> starts;
  for (const auto& [origin, role] : process->gate_marks) {
    starts.emplace(origin.entry, role);
    if (allowed[role] > 0) {
      --allowed[role];
    } else if (out_of_turn == nullptr || role == MarkRole::misplaced) {
      out_of_turn = &origin;
    }
  }
  WindowsByRole made;
  for (Window& window : find_event_windows(*process)) {
    if (const auto start = starts.find(window.start.entry); start != starts.end())
      made[start->second].push_back(std::move(window));
  }
  for (std::size_t i = 0; i < orders.size(); ++i)
    workloads[i] = take_workload(*process, made, orders[i]);
  // With a window too many, there is no telling which belong to which workload.
  if (std::ranges::any_of(made, [](const auto& left) { return !left.second.empty(); })) {
    for (WorkloadWindows& workload : workloads) workload.is_as_ordered = false;
  }
}

}  // namespace gaia::analysis
