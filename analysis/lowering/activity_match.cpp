#include "analysis/lowering/activity_match.h"

#include <deque>
#include <map>
#include <numeric>
#include <tuple>

#include "analysis/model/sorting.h"

namespace gaia::analysis {
namespace {

using trace::Activity;
using trace::ActivityKind;

using Key = std::tuple<ActivityKind, trace::TextId, trace::Dimensions, std::uint64_t>;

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
    const trace::Notice* const started = process.notice(trace::NoticeKind::cupti_started);
    const OpId first = process.first_op_from(started != nullptr ? started->value : 0);
    after_matched_ = first;
    Table<TaskId, std::deque<OpId>*> queues(process.tasks.size());
    for (OpId op = first; op < process.ops.next_id(); ++op) {
      const Task& task = process.task_of(op);
      const auto kind = activity_kind(task);
      if (!kind || process.ops[op].in_graph) continue;
      std::deque<OpId>*& queue = queues[process.ops[op].task];
      if (queue == nullptr) queue = &calls_[{*kind, task.kernel, task.grid, task.bytes}];
      queue->push_back(op);
    }
    for (const GraphLaunch& launch : process.graph_launches) {
      if (launch.first >= first && reaches_device(launch))
        graph_launches_[launch.cupti_id].push_back(&launch);
    }
  }

  void match_call(const Activity& activity) {
    OpId op = take(activity, activity.kernel);
    // A driver before 12.3 cannot name a kernel.
    if (op == kNoOp) op = take(activity, trace::TextId::none);
    if (op == kNoOp && activity.kind == ActivityKind::copy) op = take_other_work(activity);
    if (op != kNoOp) after_matched_ = std::max(after_matched_, op + 1);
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
    after_matched_ = std::max(after_matched_, launch.last + 1);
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
      if (process_.uses_device(op)) return true;
    }
    return false;
  }

  OpId take(const Activity& activity, trace::TextId kernel) {
    const auto found = calls_.find({activity.kind, kernel, activity.grid, activity.bytes});
    if (found == calls_.end() || found->second.empty()) return kNoOp;
    std::deque<OpId>& queue = found->second;
    // Calls that overlap may have reached the driver in either order: the stream tells them apart.
    const Sequence exit = process_.ops[queue.front()].origin.exit();
    auto chosen = queue.begin();
    for (auto next = chosen; next != queue.end() && process_.ops[*next].origin.entry < exit;
         ++next) {
      if (process_.streams[process_.ops[*next].stream].cupti_id == activity.stream_id) {
        chosen = next;
        break;
      }
    }
    const OpId op = *chosen;
    queue.erase(chosen);
    return op;
  }

  // Some calls, such as a batch of 3D copies, are recorded without their copies. One of those can
  // only be the next call that gave the device work.
  OpId take_other_work(const Activity& copy) {
    if (other_work_.first == copy.correlation) return other_work_.second;
    const OpId end = process_.ops.next_id();
    while (after_matched_ < end && !process_.uses_device(after_matched_)) ++after_matched_;
    if (after_matched_ == end || process_.task_of(after_matched_).kind != TaskKind::other)
      return kNoOp;
    other_work_ = {copy.correlation, after_matched_};
    return after_matched_;
  }

  void note(const Activity& activity, OpId op) {
    const bool is_kernel = activity.kind == ActivityKind::kernel;
    process_.device_kernels += is_kernel ? 1 : 0;
    if (op == kNoOp) {
      if (is_kernel) process_.unmatched_kernels.push_back(activity);
      if (activity.kind == ActivityKind::copy) process_.unmatched_copies.push_back(activity);
    } else if (activity.timed) {
      const auto end = static_cast<std::uint64_t>(activity.start_ns) + activity.duration_ns;
      process_.spans.push_back(
          {op, activity.kernel, activity.start_ns, static_cast<std::int64_t>(end)});
    }
  }

  Process& process_;
  std::map<Key, std::deque<OpId>> calls_;
  std::map<std::uint32_t, std::deque<const GraphLaunch*>> graph_launches_;
  OpId after_matched_ = kNoOp;
  std::pair<std::optional<std::int64_t>, OpId> other_work_;  // the last, and its correlation
};

void match_in_order(std::span<Activity> activities, Process& process) {
  keep_sorted(activities, &Activity::correlation);
  Matcher matcher(process);
  for (auto first = activities.begin(); first != activities.end();) {
    const auto last = std::find_if(first, activities.end(), [&](const Activity& activity) {
      return activity.correlation != first->correlation;
    });
    keep_sorted(std::span(first, last), &Activity::start_ns);
    for (; first != last && first->graph_id == 0; ++first) matcher.match_call(*first);
    if (first != last) matcher.match_graph({first, last});
    first = last;
  }
}

}  // namespace

void match_activities(BigVector<Activity> activities, Process& process) {
  if (activities.empty()) return;
  match_in_order(activities, process);
  activities = {};
  keep_sorted(process.spans, &DeviceSpan::op);
  process.first_spans.resize(process.ops.size() + 1);
  for (const DeviceSpan& span : process.spans) ++process.first_spans[span.op + 1];
  std::partial_sum(process.first_spans.begin(), process.first_spans.end(),
                   process.first_spans.begin());
}

}  // namespace gaia::analysis
