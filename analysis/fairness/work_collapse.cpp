#include "analysis/fairness/work_collapse.h"

#include <fmt/core.h>

#include "analysis/report/statistics.h"

namespace gaia::analysis {
namespace {

// An idle H100's clock is a sixth of its highest, and a cold cache costs less than that.
constexpr double kLeastFall = 6;
// A first launch also fetches its code, and misses the TLB.
constexpr double kLeastFallUs = 30;
// Where no other process was seen, only a whole turn of one counts as its sign. That takes a
// millisecond or two, and seldom falls into a very short kernel.
constexpr double kShortestTurnUs = 500;
constexpr double kShortestPreemptedUs = 5;
// These bound the search.
constexpr std::size_t kMostArgumentsOfOneKernel = 8;
constexpr std::size_t kLargestSearchedGraph = 512;
constexpr std::size_t kMostLaterLaunches = 16;

bool is_searched(const Process& process, OpId op) {
  // Without its arguments, a launch cannot be known to be the same.
  if (process.task_of(op).kind == TaskKind::kernel)
    return process.arguments[op] != 0 || process.ops[op].in_graph;
  return process.leaves_of(op).size() <= kLargestSearchedGraph;
}

// Work that was submitted, and had nothing of its own process to wait for, began much later.
bool was_kept_waiting(const Process& process, const Benchmark& benchmark) {
  for (const Window& window : benchmark.windows) {
    for (const OpId op : window.work) {
      const OpId previous = process.work_before(process.ops[op].origin.entry);
      if (previous == kNoOp || process.spans_of(op).empty() || process.spans_of(previous).empty() ||
          !process.ran_before(op))
        continue;
      const Origin ready{.time_ns = std::max(process.spans_of(previous).back().end_ns,
                                             process.ops[op].origin.time_ns)};
      if (microseconds_between(ready, {.time_ns = process.spans_of(op).front().start_ns}) >
          kShortestTurnUs)
        return true;
    }
  }
  return false;
}

}  // namespace

std::optional<double> kernel_time_us(const Process& process, OpId op, TaskId kernel) {
  const trace::TextId name = process.tasks[kernel].kernel;
  std::size_t namesakes_before = 0;
  for (const TaskId leaf : process.leaves_of(op)) {
    if (leaf == kernel) break;
    namesakes_before += process.tasks[leaf].kernel == name ? 1 : 0;
  }
  for (const DeviceSpan& span : process.spans_of(op)) {
    if (span.kernel == name && namesakes_before-- == 0)
      return microseconds_between({.time_ns = span.start_ns}, {.time_ns = span.end_ns});
  }
  return std::nullopt;
}

CollapseFinder::CollapseFinder(const Run& run, const Process& process) : process_(process) {
  if (process.spans.empty()) return;
  is_shared_ = std::ranges::any_of(run.header.provenance, [](const trace::Property& fact) {
    return fact.key.ends_with("_other_processes") && fact.value != "0";
  });
  launches_.resize(process.tasks.size());
  for (OpId op{}; op < process.ops.next_id(); ++op) {
    if (!is_searched(process, op)) continue;
    for (const TaskId leaf : process.leaves_of(op)) {
      // Managed memory moves to the device when it is first touched.
      if (process.tasks[leaf].kind != TaskKind::kernel || process.tasks[leaf].shares_memory)
        continue;
      std::vector<FirstLaunches>& known = launches_[leaf];
      if (const FirstLaunches* const same = first_launches(leaf, process.arguments[op])) {
        if (same->second == kNoOp && same->first != op)
          known[static_cast<std::size_t>(same - known.data())].second = op;
      } else if (known.size() < kMostArgumentsOfOneKernel) {
        known.push_back({process.arguments[op], op});
      }
    }
  }
}

const CollapseFinder::FirstLaunches* CollapseFinder::first_launches(TaskId kernel,
                                                                    std::uint32_t arguments) const {
  const std::vector<FirstLaunches>& known = launches_[kernel];
  // A graph's node is taken for the launch that came just before its capture.
  if (arguments == 0) return known.empty() ? nullptr : &known.back();
  const auto same = std::ranges::find(known, arguments, &FirstLaunches::arguments);
  return same != known.end() ? &*same : nullptr;
}

std::optional<Collapse> CollapseFinder::follow(const Benchmark& benchmark, TaskId kernel,
                                               const FirstLaunches& launches) const {
  Collapse collapse{.kernel = kernel,
                    .first = launches.first,
                    .first_us = kernel_time_us(process_, launches.first, kernel).value_or(0)};
  // A clock that ramps up, or a solver that converges, falls step by step.
  if (collapse.first_us < kLeastFallUs || launches.second == kNoOp ||
      kernel_time_us(process_, launches.second, kernel).value_or(collapse.first_us) * kLeastFall >
          collapse.first_us) {
    return std::nullopt;
  }
  const auto count_in = [&](OpId op) {
    const bool is_same =
        is_searched(process_, op) && first_launches(kernel, process_.arguments[op]) == &launches;
    return is_same ? static_cast<std::size_t>(std::ranges::count(process_.leaves_of(op), kernel))
                   : 0;
  };
  std::vector<double> times;
  for (const Window& window : benchmark.windows) {
    for (const OpId op : window.work) {
      if (times.size() == kMostLaterLaunches || op == launches.first || count_in(op) == 0) continue;
      collapse.later.push_back(op);
      times.push_back(kernel_time_us(process_, op, kernel).value_or(collapse.first_us));
    }
  }
  for (const OpId op : benchmark.last().work) collapse.in_each_window += count_in(op);
  collapse.later_us = median(times).value_or(collapse.first_us);
  const double fall_us = collapse.first_us - collapse.later_us;
  if (quantile(times, 0.75).value_or(collapse.first_us) * kLeastFall > collapse.first_us ||
      fall_us < kLeastFallUs)
    return std::nullopt;
  collapse.may_be_preempted =
      is_shared_ || (fall_us > kShortestTurnUs && collapse.later_us > kShortestPreemptedUs &&
                     (std::ranges::max(times) > collapse.later_us + kShortestTurnUs ||
                      was_kept_waiting(process_, benchmark)));
  return collapse;
}

std::optional<Collapse> CollapseFinder::find(const Benchmark& benchmark) const {
  if (launches_.empty() || benchmark.by_library || benchmark.last().encloses_others)
    return std::nullopt;
  const auto missing_us = [](const Collapse& collapse) {
    return (collapse.first_us - collapse.later_us) * static_cast<double>(collapse.in_each_window);
  };
  std::optional<Collapse> largest;
  std::set<const FirstLaunches*> seen;
  for (const OpId op : benchmark.last().work) {
    if (!is_searched(process_, op)) continue;
    for (const TaskId leaf : process_.leaves_of(op)) {
      const FirstLaunches* const launches = first_launches(leaf, process_.arguments[op]);
      if (launches == nullptr || !seen.insert(launches).second) continue;
      std::optional<Collapse> collapse = follow(benchmark, leaf, *launches);
      if (collapse && (!largest || missing_us(*collapse) > missing_us(*largest)))
        largest = std::move(collapse);
    }
  }
  // It must matter to the figure.
  if (largest && 2 * missing_us(*largest) < busy_us(process_, benchmark.last().work).value_or(0))
    return std::nullopt;
  return largest;
}

void report_collapse(const Evidence& evidence, const Collapse& collapse, Judgement& judgement) {
  Finding finding{.rule = Rule::work_collapse,
                  .severity = collapse.may_be_preempted ? Severity::note : Severity::warning,
                  .message = fmt::format(
                      "{} took {} at first, and the same launch takes {} when it is timed",
                      evidence.wording.kernel(evidence.process.tasks[collapse.kernel].kernel),
                      duration_text(collapse.first_us), duration_text(collapse.later_us)),
                  .explanation = collapse.may_be_preempted
                                     ? "The GPU is shared, so another process may have had its "
                                       "turn in the first launch. `verify` settles it."
                                     : "The first launch may have left its work done, as with a "
                                       "counter that is never reset. `verify` settles it.",
                  .fix = "before each launch, reset what the kernel uses up",
                  .count = evidence.benchmark.windows.size(),
                  .sites = {evidence.wording.work_site(collapse.later.front()),
                            evidence.wording.work_site(collapse.first), evidence.timer_site()}};
  finding.sites[1].description += ", for the first time";
  if (!collapse.may_be_preempted) {
    judgement.causes.push_back({CauseId::unverified_collapse,
                                fmt::format("the launch at {} may do next to nothing after its "
                                            "first time; `gaia-trace verify` settles that",
                                            location_text(finding.sites.front().stack))});
  }
  judgement.findings.push_back(std::move(finding));
}

}  // namespace gaia::analysis
