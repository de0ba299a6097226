#include "cli/render/drawing.h"

#include <fmt/core.h>

#include <array>
#include <limits>
#include <set>

#include "analysis/checks/escapes.h"
#include "cli/render/layout.h"

namespace gaia::drawing {
namespace {

using Bar = Timeline::Bar;
using Point = Timeline::Point;
using ArrowKind = Timeline::Arrow::Kind;

constexpr std::size_t kMostBars = 20'000;
constexpr std::size_t kMostStreams = 40;
constexpr std::size_t kMostThreads = 12;
constexpr std::size_t kMostWaits = 64;
constexpr std::size_t kMostLabels = 500;

// A bar whose call is not worded yet: most of a huge window's never are.
struct Piece {
  const Process* process = nullptr;
  OpId op = kNoOp;
  trace::TextId node{};
  Bar bar;
};

// Keeps both ends in full, and sums up the middle in stretches. Work of different standing is
// never summed up together, so no escape is hidden.
std::vector<Piece> condense(std::vector<Piece> pieces) {
  if (pieces.size() <= kMostBars) return pieces;
  constexpr std::size_t kAtEachEnd = kMostBars / 4;
  const auto key_of = [](const Piece& piece) {
    return std::tuple(piece.bar.lane, piece.bar.submitted.lane, piece.bar.standing);
  };
  const auto middle = std::span(pieces).subspan(kAtEachEnd, pieces.size() - 2 * kAtEachEnd);
  std::map<decltype(key_of(pieces.front())), std::size_t> open;
  for (const Piece& piece : middle) open.try_emplace(key_of(piece));
  const std::size_t stretch = middle.size() * open.size() / (2 * kAtEachEnd) + 1;

  std::vector<Piece> kept(pieces.begin(), pieces.begin() + kAtEachEnd);
  for (std::size_t i = 0; i < middle.size(); ++i) {
    if (i % stretch == 0) open.clear();
    const auto [slot, is_new] = open.try_emplace(key_of(middle[i]), kept.size());
    if (is_new) {
      kept.push_back(middle[i]);
      continue;
    }
    Bar& sum = kept[slot->second].bar;
    sum.begin = std::min(sum.begin, middle[i].bar.begin);
    sum.end = std::max(sum.end, middle[i].bar.end);
    sum.last_submitted = middle[i].bar.last_submitted;
    ++sum.count;
  }
  kept.insert(kept.end(), pieces.end() - kAtEachEnd, pieces.end());
  return kept;
}

std::vector<OpId> own_ops(const Process& process, std::span<const Stray> strays) {
  std::vector<OpId> ops;
  for (const Stray& stray : strays) {
    if (stray.process == &process) ops.push_back(stray.op);
  }
  std::ranges::sort(ops);
  return ops;
}

class Drawing {
 public:
  Drawing(const Process& process, const Symbols& symbols, const Window& window,
          std::span<const Stray> strays, Timeline::Basis basis, CallTable& calls)
      : process_(process),
        symbols_(symbols),
        window_(window),
        strays_(strays),
        own_strays_(own_ops(process, strays)),
        calls_(calls),
        layout_(process, window, own_strays_, basis),
        timeline_{.basis = basis} {}

  Timeline draw() && {
    timeline_.start = mark(layout_.start(), window_.start, window_.start_op, "start");
    timeline_.stop = mark(layout_.stop(), window_.stop, window_.stop_op, "stop");
    add_pieces();
    drop_distant_work();
    // Lanes are limited, and those of escaping work must not be what the limit leaves out.
    for (const bool escaping : {true, false}) {
      for (Piece& piece : pieces_) {
        if (escapes(piece.bar.standing) != escaping) continue;
        const Op& op = piece.process->ops[piece.op];
        piece.bar.lane = stream_lane(*piece.process, op.stream);
        piece.bar.submitted.lane = thread_lane(*piece.process, op.origin.thread);
      }
    }
    add_missing_waits();
    add_missing_joins();
    add_waits();
    if (is_measured()) add_labels();
    for (Piece& piece : condense(std::move(pieces_))) {
      piece.bar.call = calls_.of_work(*piece.process, piece.op, piece.node);
      timeline_.bars.push_back(piece.bar);
    }
    sort_lanes();
    return std::move(timeline_);
  }

 private:
  // Threads before streams; this process before others; those beyond the limit last.
  using LaneKey = std::tuple<bool, std::uint32_t, std::uint32_t>;
  static constexpr std::uint32_t kTheRest = std::numeric_limits<std::uint32_t>::max();

  [[nodiscard]] bool is_measured() const { return timeline_.basis == Timeline::Basis::measured; }
  [[nodiscard]] double shifted(double time) const { return time - layout_.start().begin; }
  [[nodiscard]] double host_time(std::int64_t ns) const { return shifted(layout_.since_start(ns)); }

  std::size_t lane(bool is_host, const Process& process, std::uint32_t id, const auto& name) {
    const std::uint32_t pid = &process == &process_ ? 0 : process.identity.pid;
    LaneKey key{!is_host, pid, id};
    if (const auto found = lanes_.find(key); found != lanes_.end()) return found->second;
    const bool has_room = lane_counts_[is_host ? 1 : 0]++ < (is_host ? kMostThreads : kMostStreams);
    if (!has_room) key = {!is_host, kTheRest, kTheRest};
    const auto [slot, is_new] = lanes_.try_emplace(key, timeline_.lanes.size());
    if (is_new && has_room) {
      timeline_.lanes.push_back(
          {pid == 0 ? name() : fmt::format("{} (pid {})", name(), pid), is_host});
    } else if (is_new) {
      timeline_.lanes.push_back({is_host ? "other threads" : "other streams", is_host});
    }
    return slot->second;
  }

  std::size_t stream_lane(const Process& process, StreamId id) {
    return lane(false, process, number_of(id), [&] {
      const StreamKind kind = process.streams[id].kind;
      const bool is_default = kind == StreamKind::legacy || kind == StreamKind::per_thread;
      std::string name = Wording(symbols_, process).lane(id);
      if (is_default) name.insert(std::min(name.find(" ("), name.size()), " stream");
      return name;
    });
  }

  std::size_t thread_lane(const Process& process, ThreadId id) {
    return lane(true, process, number_of(id), [&] {
      const bool is_main = id < process.threads.next_id() && process.threads[id].is_main;
      return is_main ? std::string("main thread") : fmt::format("thread {}", number_of(id) + 1);
    });
  }

  Timeline::Mark mark(const Placed& placed, const Origin& origin, OpId op,
                      const std::string& which) {
    const std::size_t thread = thread_lane(process_, origin.thread);
    std::size_t at = thread;
    std::string description = window_.kind == WindowKind::nvtx ? "marks the range's " + which
                                                               : std::string("reads the clock");
    if (window_.kind == WindowKind::event) {
      const StreamId stream = process_.ops[op].stream;
      at = stream_lane(process_, stream);
      description = fmt::format("records the {} event on {}", which,
                                Wording(symbols_, process_).stream(stream));
    }
    return {{at, shifted(placed.begin)},
            {thread, shifted(placed.submitted)},
            calls_.of_host(process_, origin, "timer " + which, description)};
  }

  [[nodiscard]] Standing standing_of(OpId op) const {
    if (std::ranges::binary_search(window_.work, op)) return standing_in(process_, window_, op);
    return std::ranges::binary_search(own_strays_, op) ? Standing::stray : Standing::other;
  }

  // A graph gets a bar for each node that CUPTI saw.
  void add_piece(const Process& process, const Placed& placed, Standing standing) {
    Bar bar{.begin = shifted(placed.begin),
            .end = shifted(placed.end),
            .submitted = {0, shifted(placed.submitted)},
            .last_submitted = shifted(placed.submitted),
            .standing = standing};
    const auto spans = is_measured() ? process.spans_of(placed.op) : std::span<const DeviceSpan>();
    if (spans.empty()) pieces_.push_back({&process, placed.op, {}, bar});
    for (const DeviceSpan& span : spans) {
      bar.begin = host_time(span.start_ns);
      bar.end = host_time(span.end_ns);
      pieces_.push_back({&process, placed.op, span.kernel, bar});
    }
  }

  void add_pieces() {
    for (const Placed& placed : layout_.ops()) {
      if (process_.does_work(placed.op)) add_piece(process_, placed, standing_of(placed.op));
    }
    for (const Stray& stray : strays_) {
      if (stray.process == &process_) continue;
      // No order joins two processes. All that is known is that nothing waits for this work.
      const double time = is_measured()
                              ? layout_.since_start(stray.process->ops[stray.op].origin.time_ns)
                              : layout_.stop().end;
      const double length = is_measured() ? 0 : layout_.stop().end - layout_.start().begin;
      add_piece(*stray.process, {stray.op, time, time, time + length}, Standing::stray);
    }
  }

  // Neighbours in the order of submission may be seconds away, or need lanes that look empty.
  void drop_distant_work() {
    if (!is_measured()) return;
    double first = 0;
    double last = timeline_.stop.at.time;
    for (const Piece& piece : pieces_) {
      if (piece.bar.standing == Standing::other) continue;
      first = std::min(first, piece.bar.begin);
      last = std::max(last, piece.bar.end);
    }
    std::set<StreamId> streams;
    std::set<ThreadId> threads{window_.start.thread};
    const auto is_within = [&](const Piece& piece, double reach) {
      return piece.bar.end >= first - reach && piece.bar.begin <= last + reach;
    };
    for (const Piece& piece : pieces_) {
      if (piece.process != &process_ || !is_within(piece, 0)) continue;
      streams.insert(process_.ops[piece.op].stream);
      threads.insert(process_.ops[piece.op].origin.thread);
    }
    if (window_.kind == WindowKind::event) streams.insert(process_.ops[window_.start_op].stream);
    std::erase_if(pieces_, [&](const Piece& piece) {
      const Op& op = piece.process->ops[piece.op];
      return piece.bar.standing == Standing::other &&
             !(is_within(piece, 2 * (last - first)) && streams.contains(op.stream) &&
               threads.contains(op.origin.thread));
    });
  }

  // One wait for each stream mends it: before its first early work, or after its last late work.
  void add_missing_waits() {
    std::map<std::size_t, const Piece*> first_early;
    std::map<std::size_t, const Piece*> last_late;
    for (const Piece& piece : pieces_) {
      const Standing standing = piece.bar.standing;
      if (standing == Standing::early || standing == Standing::early_and_late) {
        const Piece*& first = first_early[piece.bar.lane];
        if (first == nullptr || piece.bar.begin < first->bar.begin) first = &piece;
      }
      if (standing == Standing::late || standing == Standing::early_and_late) {
        const Piece*& last = last_late[piece.bar.lane];
        if (last == nullptr || piece.bar.end > last->bar.end) last = &piece;
      }
    }
    // A wait that the trace cannot see may be the very one that seems to be missing.
    const bool is_event = window_.kind == WindowKind::event;
    const auto may_wait = [&](OpId op) {
      return is_event && blind_wait_before(process_, window_, op) != kNoOp;
    };
    for (const auto& [lane, piece] : first_early) {
      if (may_wait(piece->op)) continue;
      timeline_.arrows.push_back(
          {ArrowKind::missing_wait, timeline_.start.at, {lane, piece->bar.begin}});
    }
    if (may_wait(window_.stop_op)) return;
    for (const auto& [lane, piece] : last_late) {
      timeline_.arrows.push_back({is_event ? ArrowKind::missing_wait : ArrowKind::missing_sync,
                                  {lane, piece->bar.end},
                                  timeline_.stop.at});
    }
  }

  // From the first work that another thread or process leaves outside the window.
  void add_missing_joins() {
    const auto stray = std::ranges::find_if(strays_, [](const Stray& each) {
      return each.rule == Rule::thread_escape || each.rule == Rule::process_escape;
    });
    if (stray == strays_.end()) return;
    const auto piece = std::ranges::find_if(pieces_, [&](const Piece& each) {
      return each.process == stray->process && each.op == stray->op;
    });
    if (piece == pieces_.end()) return;
    const Point from = stray->rule == Rule::thread_escape ? piece->bar.submitted
                                                          : Point{piece->bar.lane, piece->bar.end};
    timeline_.arrows.push_back({ArrowKind::missing_join, from, timeline_.stop.submitted});
  }

  [[nodiscard]] Point point_of(const Placed& placed, double time) {
    if (placed.op == window_.start_op) return timeline_.start.at;
    if (placed.op == window_.stop_op) return timeline_.stop.at;
    return {stream_lane(process_, process_.ops[placed.op].stream), shifted(time)};
  }

  // The waits between streams that the window does have, less those that others imply. They are
  // left out of a lane that lacks one, where they would only draw the eye from it.
  void add_waits() {
    std::set<std::size_t> lacking;
    for (const Timeline::Arrow& arrow : timeline_.arrows)
      lacking.insert({arrow.from.lane, arrow.to.lane});
    lacking.erase(timeline_.start.at.lane);
    lacking.erase(timeline_.stop.at.lane);
    const Order& order = process_.order;
    std::map<LaneId, OpId> previous;
    std::size_t waits = 0;
    for (const Placed& placed : layout_.ops()) {
      const bool is_mark = placed.op == window_.start_op || placed.op == window_.stop_op;
      if (!is_mark && !std::ranges::binary_search(window_.work, placed.op)) continue;
      const auto [last, is_first] = previous.try_emplace(order.lane_of(placed.op), placed.op);
      const OpId before = std::exchange(last->second, placed.op);
      const std::vector<OpId> frontier = order.frontier(placed.op);
      for (const OpId op : frontier) {
        const Placed* const source = layout_.find(op);
        if (source == nullptr || !window_.contains(process_.ops[op].origin.entry) ||
            (!is_first && order.before(op, before)) ||
            std::ranges::any_of(frontier, [&](OpId other) { return order.before(op, other); }))
          continue;
        const Point from = point_of(*source, source->end);
        const Point to = point_of(placed, placed.begin);
        if (lacking.contains(from.lane) || lacking.contains(to.lane)) continue;
        if (++waits > kMostWaits) return;
        timeline_.arrows.push_back({ArrowKind::wait, from, to});
      }
    }
  }

  // The ranges that are open at some time between the marks' calls.
  void add_labels() {
    for (const Range& range : process_.ranges) {
      if (range.end.entry < window_.start.entry || range.begin.entry > window_.stop.entry) continue;
      if (timeline_.labels.size() == kMostLabels) return;
      timeline_.labels.push_back({thread_lane(process_, range.begin.thread),
                                  host_time(range.begin.time_ns), host_time(range.end.time_ns),
                                  calls_.of_host(process_, range.begin, symbols_.text(range.name),
                                                 "begins this NVTX range")});
    }
  }

  void sort_lanes() {
    std::vector<Timeline::Lane> sorted;
    std::vector<std::size_t> moved_to(lanes_.size());
    for (const auto& [key, index] : lanes_) {
      moved_to[index] = sorted.size();
      sorted.push_back(std::move(timeline_.lanes[index]));
    }
    timeline_.lanes = std::move(sorted);
    const auto move = [&](auto&... lanes) { ((lanes = moved_to[lanes]), ...); };
    for (Bar& bar : timeline_.bars) move(bar.lane, bar.submitted.lane);
    for (Timeline::Arrow& arrow : timeline_.arrows) move(arrow.from.lane, arrow.to.lane);
    for (Timeline::Label& label : timeline_.labels) move(label.lane);
    for (Timeline::Mark* const each : {&timeline_.start, &timeline_.stop})
      move(each->at.lane, each->submitted.lane);
  }

  const Process& process_;
  const Symbols& symbols_;
  const Window& window_;
  std::span<const Stray> strays_;
  std::vector<OpId> own_strays_;
  CallTable& calls_;
  Layout layout_;
  Timeline timeline_;
  std::vector<Piece> pieces_;
  std::map<LaneKey, std::size_t> lanes_;
  std::array<std::size_t, 2> lane_counts_{};  // streams, threads
};

}  // namespace

Timeline draw_timeline(const Process& process, const Symbols& symbols, const Window& window,
                       std::span<const Stray> strays, Timeline::Basis basis, CallTable& calls) {
  return Drawing(process, symbols, window, strays, basis, calls).draw();
}

}  // namespace gaia::drawing
