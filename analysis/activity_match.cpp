#include "analysis/activity_match.h"

#include <deque>
#include <map>
#include <set>
#include <tuple>

namespace gaia::analysis {
namespace {

using trace::Activity;
using trace::ActivityKind;

// Default streams have no known id, and share 0.
using Key =
    std::tuple<std::uint64_t, ActivityKind, trace::TextId, trace::Dimensions, std::uint64_t>;

std::optional<ActivityKind> activity_kind(const Task& task) {
  switch (task.kind) {
    case TaskKind::kernel:
      return ActivityKind::kernel;
    case TaskKind::copy:
      return ActivityKind::copy;
    case TaskKind::fill:
      return ActivityKind::fill;
    default:
      return std::nullopt;
  }
}

class Matcher {
 public:
  explicit Matcher(Process& process) : process_(process) {
    for (const Stream& stream : process.streams) stream_ids_.insert(stream.driver_id);
    for (OpId op = 0; op < process.ops.size(); ++op) {
      const Task& task = process.task_of(op);
      const auto kind = activity_kind(task);
      if (!kind || process.ops[op].in_graph) continue;
      const std::uint64_t stream = process.streams[process.ops[op].stream].driver_id;
      calls_[{stream, *kind, task.kernel, task.grid, task.bytes}].push_back(op);
    }
    for (const GraphLaunch& launch : process.graph_launches) {
      if (reaches_device(launch)) graph_launches_[launch.cupti_id].push_back(&launch);
    }
  }

  void match_call(const Activity& activity) {
    const std::uint64_t stream = stream_ids_.contains(activity.stream_id) ? activity.stream_id : 0;
    OpId op = take({stream, activity.kind, activity.kernel, activity.grid, activity.bytes});
    // A driver before 12.3 cannot name a kernel.
    if (op == kNoOp) op = take({stream, activity.kind, {}, activity.grid, activity.bytes});
    note(activity, op);
  }

  void match_graph(std::span<const Activity> activities) {
    auto queue = graph_launches_.find(activities.front().graph_id);
    if (queue == graph_launches_.end()) queue = graph_launches_.find(0);
    if (queue == graph_launches_.end() || queue->second.empty()) {
      for (const Activity& activity : activities) note(activity, kNoOp);
      return;
    }
    const GraphLaunch& launch = *queue->second.front();
    queue->second.pop_front();
    std::map<std::pair<ActivityKind, trace::TextId>, std::deque<OpId>> nodes;
    for (OpId op = launch.first; op < launch.last; ++op) {
      const Task& task = process_.task_of(op);
      if (const auto kind = activity_kind(task)) nodes[{*kind, task.kernel}].push_back(op);
    }
    for (const Activity& activity : activities) {
      std::deque<OpId>& alike = nodes[{activity.kind, activity.kernel}];
      note(activity, alike.empty() ? launch.first : alike.front());
      if (!alike.empty()) alike.pop_front();
    }
  }

 private:
  [[nodiscard]] bool reaches_device(const GraphLaunch& launch) const {
    for (OpId op = launch.first; op <= launch.last; ++op) {
      for (const TaskId leaf : process_.leaves_of(op)) {
        if (process_.tasks[leaf].kind != TaskKind::host_function) return true;
      }
    }
    return false;
  }

  OpId take(const Key& key) {
    const auto queue = calls_.find(key);
    if (queue == calls_.end() || queue->second.empty()) return kNoOp;
    const OpId op = queue->second.front();
    queue->second.pop_front();
    return op;
  }

  void note(const Activity& activity, OpId op) {
    const bool is_kernel = activity.kind == ActivityKind::kernel;
    process_.device_kernels += is_kernel ? 1 : 0;
    if (op == kNoOp) {
      if (is_kernel) process_.unmatched_kernels.push_back(activity);
    } else if (activity.timed) {
      const auto end = static_cast<std::uint64_t>(activity.start_ns) + activity.duration_ns;
      process_.spans.push_back(
          {op, activity.start_ns, static_cast<std::int64_t>(end), activity.kernel});
    }
  }

  Process& process_;
  std::set<std::uint64_t> stream_ids_;
  std::map<Key, std::deque<OpId>> calls_;
  std::map<std::uint32_t, std::deque<const GraphLaunch*>> graph_launches_;
};

}  // namespace

void match_activities(std::vector<Activity> activities, Process& process) {
  if (activities.empty()) return;
  std::ranges::stable_sort(activities, {}, [](const Activity& activity) {
    return std::pair(activity.correlation, activity.start_ns);
  });
  Matcher matcher(process);
  for (auto first = activities.begin(); first != activities.end();) {
    if (first->graph_id == 0) {
      matcher.match_call(*first++);
      continue;
    }
    const auto last = std::find_if(first, activities.end(), [&](const Activity& activity) {
      return activity.correlation != first->correlation;
    });
    matcher.match_graph({first, last});
    first = last;
  }
  std::ranges::stable_sort(process.spans, {}, &DeviceSpan::op);
}

}  // namespace gaia::analysis
