#include "analysis/inference/find_windows.h"

#include <fnmatch.h>

#include <cmath>
#include <numeric>

#include "analysis/model/sorting.h"

namespace gaia::analysis {
namespace {

// The nodes of a graph are all submitted at once, so among them their sorted order stands for the
// order of submission, and the edges overrule it.
bool lies_between(const Process& process, OpId start, OpId stop, OpId op) {
  const Origin& origin = process.ops[op].origin;
  const Origin& first = process.ops[start].origin;
  const Origin& last = process.ops[stop].origin;
  const bool after_start =
      origin.entry == first.entry ? !process.order.before(op, start) : origin.entry > first.exit();
  const bool before_stop =
      origin.entry == last.entry ? !process.order.before(stop, op) : origin.exit() < last.entry;
  return after_start && before_stop;
}

Window range_window(const Process& process, WindowKind kind, const Range& range) {
  return {.kind = kind,
          .start = range.begin,
          .stop = range.end,
          .work = work_between(process, range.begin, range.end),
          .reason = kind == WindowKind::nvtx ? Reason::nvtx_range : Reason::profile};
}

// For each query, whether an earlier one asked about the same two records.
std::vector<bool> find_repeated(std::span<const Elapsed> queries) {
  const auto marks_of = [&](std::uint32_t i) -> std::pair<OpId, OpId> {
    return std::minmax(queries[i].start, queries[i].stop);
  };
  std::vector<std::uint32_t> sorted(queries.size());
  std::iota(sorted.begin(), sorted.end(), 0);
  keep_sorted(sorted, marks_of);
  std::vector<bool> repeated(queries.size());
  for (std::size_t i = 1; i < sorted.size(); ++i)
    repeated[sorted[i]] = marks_of(sorted[i]) == marks_of(sorted[i - 1]);
  return repeated;
}

}  // namespace

std::vector<Window> find_event_windows(const Process& process) {
  std::vector<Window> windows;
  // With room for the clock windows that follow: unused room takes no memory.
  windows.reserve(process.elapsed.size() + process.clock_reads.size());
  const std::vector<bool> repeated = find_repeated(process.elapsed);
  for (std::size_t i = 0; i < repeated.size(); ++i) {
    if (repeated[i]) continue;
    const Elapsed& elapsed = process.elapsed[i];
    const auto [start, stop] = std::minmax(elapsed.start, elapsed.stop);
    Window window{.kind = WindowKind::event,
                  .start = process.ops[start].origin,
                  .stop = process.ops[stop].origin,
                  .start_op = start,
                  .stop_op = stop};
    if (std::isfinite(elapsed.milliseconds)) {
      window.reported_us = std::abs(double{elapsed.milliseconds}) * 1000;
    }
    // A branch of the stop mark's graph may be sorted after the mark without following it.
    const OpId end =
        process.ops[stop].in_graph ? process.first_op_from(window.stop.entry + 1) : stop;
    window.work.reserve(end - start);
    for (OpId op = start + 1; op < end && start != stop; ++op) {
      if (process.does_work(op) && lies_between(process, start, stop, op))
        window.work.push_back(op);
    }
    windows.push_back(std::move(window));
  }
  return windows;
}

std::vector<Window> find_profile_windows(const Process& process) {
  std::vector<Window> windows;
  windows.reserve(process.profiles.size());
  for (const Range& range : process.profiles) {
    windows.push_back(range_window(process, WindowKind::cupti, range));
  }
  return windows;
}

std::vector<Window> find_nvtx_windows(const Process& process, const Symbols& symbols,
                                      const std::vector<std::string>& globs) {
  std::vector<Window> windows;
  for (const Range& range : process.ranges) {
    if (std::ranges::any_of(globs, [&](const std::string& glob) {
          return fnmatch(glob.c_str(), symbols.text(range.name).c_str(), 0) == 0;
        })) {
      windows.push_back(range_window(process, WindowKind::nvtx, range));
      windows.back().reported_us = microseconds_between(range.begin, range.end);
    }
  }
  return windows;
}

}  // namespace gaia::analysis
