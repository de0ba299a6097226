#include "cli/render/layout.h"

#include <cmath>
#include <limits>
#include <queue>

#include "analysis/checks/escapes.h"

namespace gaia::drawing {
namespace {

constexpr std::uint32_t kNeighbours = 96;  // operations on each side of a measured window
constexpr std::size_t kMostBacklog = 16;
constexpr double kUnknownLengthNs = 100'000;
constexpr double kUnbounded = std::numeric_limits<double>::lowest();
// By order, these are parts of the length of the window's work.
constexpr double kAllCalls = 0.25;
constexpr double kOvertakenBacklog = 1.4;
constexpr double kHarmlessBacklog = 0.3;

}  // namespace

Layout::Layout(const Process& process, const Window& window, std::span<const OpId> further,
               Timeline::Basis basis)
    : process_(process), window_(window) {
  if (window.kind == WindowKind::event) {
    backlog_ = outstanding_work_before(process, window.start_op);
    if (backlog_.size() > kMostBacklog)
      backlog_.erase(backlog_.begin(), backlog_.end() - kMostBacklog);
  }
  if (basis == Timeline::Basis::measured) {
    gather(further, kNeighbours);
    place_measured(kUnbounded, kUnbounded);
    fit_marks_to_report();
  } else {
    const double backlog_part = keep_one_of_backlog() ? kOvertakenBacklog : kHarmlessBacklog;
    gather(further, 0);
    place_by_order(0, 0);
    stretch_order(backlog_part);
  }
}

const Placed* Layout::find(OpId op) const {
  const auto found = std::ranges::lower_bound(ops_, op, {}, &Placed::op);
  return found != ops_.end() && found->op == op ? &*found : nullptr;
}

std::optional<std::pair<double, double>> Layout::extent_of(OpId op) const {
  const std::span<const DeviceSpan> spans = process_.spans_of(op);
  if (spans.empty()) return std::nullopt;
  return std::pair(since_start(std::ranges::min(spans, {}, &DeviceSpan::start_ns).start_ns),
                   since_start(std::ranges::max(spans, {}, &DeviceSpan::end_ns).end_ns));
}

void Layout::gather(std::span<const OpId> further, std::uint32_t margin) {
  std::vector<OpId> all(further.begin(), further.end());
  all.insert(all.end(), backlog_.begin(), backlog_.end());
  all.insert(all.end(), window_.work.begin(), window_.work.end());
  if (window_.kind == WindowKind::event) all.insert(all.end(), {window_.start_op, window_.stop_op});
  const OpId first = process_.first_op_from(window_.start.entry);
  const OpId end =
      std::min(process_.ops.next_id(), process_.first_op_from(window_.stop.exit() + 1) + margin);
  for (OpId op = first - std::min(number_of(first), margin); op < end; ++op) all.push_back(op);
  std::ranges::stable_sort(all);
  all.erase(std::unique(all.begin(), all.end()), all.end());
  for (const OpId op : all) ops_.push_back({op, kUnbounded, kUnbounded, kUnbounded});
}

double Layout::ready_time(const Placed& placed) const {
  const Order& order = process_.order;
  double time = placed.submitted;
  const auto follow = [&](OpId op) {
    if (const Placed* const earlier = find(op)) time = std::max(time, earlier->end);
  };
  follow(order.previous_in_lane(placed.op));
  for (const OpId op : order.frontier(placed.op)) follow(op);
  // The operations that lead from the backlog to this one may not be among those placed.
  for (const OpId op : backlog_) {
    if (order.before(op, placed.op)) follow(op);
  }
  return time;
}

void Layout::copy_event_marks() {
  if (window_.kind != WindowKind::event) return;
  start_ = *find(window_.start_op);
  stop_ = *find(window_.stop_op);
}

void Layout::place_measured(double earliest_start, double earliest_stop) {
  for (Placed& placed : ops_) {
    placed.submitted = since_start(process_.ops[placed.op].origin.time_ns);
    if (const auto extent = extent_of(placed.op)) {
      std::tie(placed.begin, placed.end) = *extent;
      continue;
    }
    placed.begin = ready_time(placed);
    if (placed.op == window_.start_op) placed.begin = std::max(placed.begin, earliest_start);
    if (placed.op == window_.stop_op) placed.begin = std::max(placed.begin, earliest_stop);
    placed.end = placed.begin;
  }
  const double stop = since_start(window_.stop.time_ns);
  stop_ = {kNoOp, stop, stop, stop};
  copy_event_marks();
}

void Layout::fit_marks_to_report() {
  const double reported = 1000 * window_.reported_us.value_or(-1);
  if (window_.kind != WindowKind::event || !std::isfinite(reported) || reported < 0) return;
  double start = std::max(start_.begin, stop_.begin - reported);
  // The host's clock and the device's agree only roughly, and the device's decides.
  for (const OpId op : window_.work) {
    const auto extent = extent_of(op);
    if (extent && process_.order.before(window_.start_op, op))
      start = std::min(start, extent->first);
  }
  place_measured(start, start + reported);
  start_.begin = start_.end = start;
  stop_.begin = stop_.end = start + reported;
}

void Layout::place_by_order(double call_length, double backlog_length) {
  const bool has_lengths = busy_us(process_, window_.work).has_value();
  using Outstanding = std::pair<Sequence, double>;  // from when the host knows it done; its end
  std::priority_queue<Outstanding, std::vector<Outstanding>, std::greater<>> outstanding;
  double host = 0;
  const auto make_call = [&](Sequence entry) {
    for (; !outstanding.empty() && outstanding.top().first < entry; outstanding.pop())
      host = std::max(host, outstanding.top().second);
    return host += call_length;
  };
  std::vector<std::pair<Sequence, Placed*>> host_marks;
  if (window_.kind != WindowKind::event)
    host_marks = {{window_.stop.entry, &stop_}, {window_.start.entry, &start_}};
  const auto make_marks_before = [&](Sequence entry) {
    for (; !host_marks.empty() && host_marks.back().first < entry; host_marks.pop_back()) {
      const double time = make_call(host_marks.back().first);
      *host_marks.back().second = {kNoOp, time, time, time};
    }
  };

  for (Placed& placed : ops_) {
    const Sequence entry = process_.ops[placed.op].origin.entry;
    make_marks_before(entry);
    placed.submitted = make_call(entry);
    placed.begin = placed.end = ready_time(placed);
    if (std::ranges::binary_search(backlog_, placed.op)) {
      placed.end += backlog_length;
    } else if (!has_lengths) {
      placed.end += process_.does_work(placed.op) ? kUnknownLengthNs : 0;
    } else if (const auto extent = extent_of(placed.op)) {
      placed.end += std::max(0.0, extent->second - extent->first);
    }
    outstanding.emplace(process_.order.completed_at(placed.op), placed.end);
  }
  make_marks_before(kNever);
  copy_event_marks();
}

// One piece tells the story: the last that the window's work can overtake, or else the last.
bool Layout::keep_one_of_backlog() {
  const auto overtaken = std::find_if(backlog_.rbegin(), backlog_.rend(), [&](OpId earlier) {
    return std::ranges::any_of(window_.work,
                               [&](OpId op) { return !process_.order.before(earlier, op); });
  });
  const bool is_overtaken = overtaken != backlog_.rend();
  if (!backlog_.empty()) backlog_ = {is_overtaken ? *overtaken : backlog_.back()};
  return is_overtaken;
}

// Neither the calls' lengths nor the backlog's matter to the order, so they are made to suit.
void Layout::stretch_order(double backlog_part) {
  double length = 0;
  for (const Placed& placed : ops_) length = std::max(length, placed.end);
  if (length == 0) length = kUnknownLengthNs;
  place_by_order(kAllCalls * length / static_cast<double>(ops_.size() + 2), backlog_part * length);
}

}  // namespace gaia::drawing
