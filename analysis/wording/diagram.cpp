#include "analysis/wording/diagram.h"

#include <map>

namespace gaia::analysis {
namespace {

constexpr std::size_t kMostLanes = 6;
constexpr std::size_t kMostBarsInLane = 32;

struct Item {
  OpId op;
  Diagram::Bar bar;
};

// Gives the time at which the last one ends.
double schedule(const Process& process, std::vector<Item>& items) {
  std::ranges::sort(items, {}, &Item::op);
  double last_end = 0;
  for (auto item = items.begin(); item != items.end(); ++item) {
    const double length = item->bar.end - item->bar.begin;
    item->bar.begin = 0;
    for (auto earlier = items.begin(); earlier != item; ++earlier) {
      if (process.order.before(earlier->op, item->op)) {
        item->bar.begin = std::max(item->bar.begin, earlier->bar.end);
      }
    }
    item->bar.end = item->bar.begin + length;
    last_end = std::max(last_end, item->bar.end);
  }
  return last_end;
}

}  // namespace

Diagram draw_window(const Process& process, const Wording& wording, const Window& window,
                    std::span<const OpId> backlog) {
  using Role = Diagram::Role;
  const bool has_marks = window.kind == WindowKind::event;
  const bool measured = busy_us(process, window.work).has_value();
  std::map<StreamId, std::size_t> bars_in_lane;
  std::vector<Item> items;
  const auto add = [&](OpId op, Role role, double length) {
    const StreamId stream = process.ops[op].stream;
    if (!bars_in_lane.contains(stream) && bars_in_lane.size() == kMostLanes) return;
    if (++bars_in_lane[stream] <= kMostBarsInLane) items.push_back({op, {role, 0, length}});
  };

  if (has_marks) {
    add(window.start_op, Role::start_mark, 0);
    add(window.stop_op, Role::stop_mark, 0);
  }
  // Escaping work first, since it must not be what the limits leave out.
  for (const Role role : {Role::escaping, Role::inside}) {
    for (const OpId op : window.work) {
      if (encloses(process, window, op) != (role == Role::inside)) continue;
      add(op, role, measured ? busy_us(process, {&op, 1}).value_or(0) : 1);
    }
  }
  // The backlog is drawn a little longer than the work, whatever its own length.
  const double work_length = schedule(process, items);
  if (!backlog.empty()) add(backlog.back(), Role::earlier, 1.25 * work_length);
  const double scale = std::max(schedule(process, items), 1e-9);

  Diagram diagram;
  std::map<StreamId, std::size_t> lanes;
  for (const Item& item : items) {
    const StreamId stream = process.ops[item.op].stream;
    const auto [lane, is_new] = lanes.try_emplace(stream, diagram.lanes.size());
    if (is_new) diagram.lanes.push_back({wording.lane(stream), {}});
    diagram.lanes[lane->second].bars.push_back(
        {item.bar.role, item.bar.begin / scale, item.bar.end / scale});
  }
  return diagram;
}

}  // namespace gaia::analysis
