#include "analysis/verdict/planning.h"

#include <map>
#include <set>

namespace gaia::analysis {
namespace {

using trace::Fingerprint;
using Sites = std::set<Fingerprint>;

std::vector<Fingerprint> sorted(const Sites& sites) { return {sites.begin(), sites.end()}; }

bool has_mark_in_event_window(const JudgedRun& first, const Benchmark& benchmark) {
  return std::ranges::any_of(first.benchmarks, [&](const Benchmark& other) {
    return other.process == benchmark.process && other.kind() == WindowKind::event &&
           std::ranges::any_of(benchmark.windows, [&](const Window& window) {
             return other.window_at(window.start.entry) != nullptr ||
                    other.window_at(window.stop.entry) != nullptr;
           });
  });
}

// Whether something that is none of the benchmark's own work, and that `matters`, is in flight.
bool is_other_work_outstanding(const Benchmark& benchmark, const Origin& mark, auto&& matters) {
  const Process& process = *benchmark.process;
  for (OpId op = process.first_op_from(mark.entry); op-- > OpId{};) {
    if (process.order.completed_at(op) < mark.entry || !matters(op)) continue;
    const Window* const window = benchmark.window_at(process.ops[op].origin.entry);
    if (window == nullptr || !std::ranges::binary_search(window->work, op)) return true;
  }
  return false;
}

const char* obstacle_to_host_waits(const JudgedRun& first, const Benchmark& benchmark) {
  const Process& process = *benchmark.process;
  const Window& window = benchmark.last();
  if (has_mark_in_event_window(first, benchmark)) {
    return "its marks lie inside an event window, where the host must not wait";
  }
  const auto may_wait_for_host = [&](OpId op) {
    return process.ops[op].kind == OpKind::blind_wait || process.task_of(op).shares_memory;
  };
  if (is_other_work_outstanding(benchmark, window.start, may_wait_for_host) ||
      is_other_work_outstanding(benchmark, window.stop, may_wait_for_host)) {
    return "work that may be waiting for the host is in flight at its marks";
  }
  const bool is_sound =
      std::ranges::all_of(window.work, [&](OpId op) { return encloses(process, window, op); });
  if (is_sound && is_other_work_outstanding(benchmark, window.stop,
                                            [&](OpId op) { return process.does_work(op); })) {
    return "waiting for the device would add other work to its time";
  }
  return nullptr;
}

// For each operation, the point from which the host knew all work before it to be complete.
Table<OpId, Sequence> idle_from(const Process& process) {
  Table<OpId, Sequence> points{0};
  for (OpId op{}; op < process.ops.next_id(); ++op) {
    points.push_back(
        std::max(points.back(), process.uses_device(op) ? process.order.completed_at(op) : 0));
  }
  return points;
}

// Otherwise the program has itself waited for the device before every mark.
bool has_busy_mark(const Benchmark& benchmark, const Table<OpId, Sequence>& idle_points) {
  const auto is_busy = [&](const Origin& mark) {
    return idle_points[benchmark.process->first_op_from(mark.entry)] >= mark.entry;
  };
  return std::ranges::any_of(benchmark.windows, [&](const Window& window) {
    return is_busy(window.start) || is_busy(window.stop);
  });
}

struct MarkedWork {
  Sites own;
  Sites escaping;
  Sites foreign;  // between the marks, and excused
};

void add_window(const Process& process, const Symbols& symbols, const Window& window,
                MarkedWork& work) {
  for (const OpId op : work_between(process, window.start, window.stop)) {
    const Fingerprint site = symbols.fingerprint(process.ops[op].origin.stack);
    const bool is_own = std::ranges::binary_search(window.work, op);
    (is_own ? work.own : work.foreign).insert(site);
    if (is_own && !encloses(process, window, op)) work.escaping.insert(site);
  }
}

}  // namespace

bool is_retimed(const JudgedRun& first, std::size_t benchmark) {
  const BenchmarkSummary& summary = first.report.benchmarks[benchmark];
  return summary.judged && !summary.by_library &&
         (summary.claimed || first.benchmarks[benchmark].is_timing());
}

const char* obstacle_to_fences(const JudgedRun& first, std::size_t benchmark) {
  const Benchmark& timed = first.benchmarks[benchmark];
  if (!timed.first().reported_us) return "its timer's figures are not in the trace";
  if (timed.kind() != WindowKind::event) return obstacle_to_host_waits(first, timed);
  const auto& ops = timed.process->ops;
  const bool in_graph = ops[timed.first().start_op].in_graph || ops[timed.first().stop_op].in_graph;
  return in_graph ? "its marks are inside a graph" : nullptr;
}

trace::Plan plan_fences(const JudgedRun& first, const Symbols& symbols) {
  std::map<std::pair<Fingerprint, Fingerprint>, MarkedWork> event_windows;
  Sites host_starts;
  Sites host_stops;
  std::map<const Process*, Table<OpId, Sequence>> idle_points;
  for (std::size_t i = 0; i < first.benchmarks.size(); ++i) {
    const Benchmark& benchmark = first.benchmarks[i];
    if (!is_retimed(first, i) || !benchmark.has_work() || obstacle_to_fences(first, i) != nullptr) {
      continue;
    }
    if (benchmark.kind() != WindowKind::event) {
      Table<OpId, Sequence>& points = idle_points[benchmark.process];
      if (points.empty()) points = idle_from(*benchmark.process);
      if (!has_busy_mark(benchmark, points)) continue;
    }
    for (const Window& window : benchmark.windows) {
      const Fingerprint start = symbols.fingerprint(window.start.stack);
      const Fingerprint stop = symbols.fingerprint(window.stop.stack);
      if (window.kind == WindowKind::event) {
        add_window(*benchmark.process, symbols, window, event_windows[{start, stop}]);
      } else {
        host_starts.insert(start);
        host_stops.insert(stop);
      }
    }
  }
  trace::Plan plan{.host_starts = sorted(host_starts), .host_stops = sorted(host_stops)};
  for (auto& [marks, work] : event_windows) {
    // One line may launch for several overlapping windows, and the shim cannot tell for which.
    for (const Fingerprint site : work.foreign) {
      if (!work.escaping.contains(site)) work.own.erase(site);
    }
    plan.windows.push_back({marks.first, marks.second, sorted(work.own)});
  }
  return plan;
}

bool needs_fences(const JudgedRun& first, const trace::Plan& fences) {
  return !fences.host_stops.empty() ||
         std::ranges::any_of(first.benchmarks, [](const Benchmark& benchmark) {
           return !benchmark.by_library && benchmark.kind() == WindowKind::event &&
                  std::ranges::any_of(benchmark.windows, [&](const Window& window) {
                    return !outstanding_in(*benchmark.process, window).empty();
                  });
         });
}

trace::Turn turn_of(const Process& process, const Symbols& symbols, const Origin& call) {
  trace::Turn turn{symbols.fingerprint(call.stack)};
  Sequence last = kNever;  // a graph's operations share their call
  const auto count = [&](const Origin& other) {
    if (other.entry < call.entry && symbols.fingerprint(other.stack) == turn.site &&
        std::exchange(last, other.entry) != other.entry)
      ++turn.number;
  };
  for (const Op& op : process.ops) count(op.origin);
  for (const ClockRead& read : process.clock_reads) count(read.origin);
  for (const Range& range : process.ranges) count(range.begin);
  return turn;
}

std::vector<trace::Replay> plan_replays(const Run& first, const Symbols& symbols) {
  std::map<Fingerprint, std::vector<float>> answers;
  for (const Process& process : first.processes) {
    for (const Elapsed& elapsed : process.elapsed) {
      answers[symbols.fingerprint(elapsed.query_stack)].push_back(elapsed.milliseconds);
    }
  }
  std::vector<trace::Replay> replays;
  replays.reserve(answers.size());
  for (auto& [query, milliseconds] : answers) replays.push_back({query, std::move(milliseconds)});
  return replays;
}

}  // namespace gaia::analysis
