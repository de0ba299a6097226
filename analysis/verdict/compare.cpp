#include "analysis/verdict/compare.h"

#include <fmt/core.h>

#include <array>
#include <cmath>
#include <map>

#include "analysis/report/conclude.h"
#include "analysis/report/formats.h"
#include "analysis/report/statistics.h"
#include "analysis/verdict/comparing/call_counts.h"
#include "analysis/verdict/comparing/kinship.h"
#include "analysis/verdict/comparing/regression.h"
#include "analysis/verdict/comparing/warm_ups.h"
#include "analysis/verdict/pairing.h"

namespace gaia::analysis {
namespace {

// A kernel's time moves by less than this from run to run.
constexpr double kLeastChange = 0.1;
constexpr double kLeastChangeUs = 0.5;

// One benchmark of one trace.
struct Side {
  const JudgedRun& run;
  const Symbols& symbols;
  std::size_t index;

  [[nodiscard]] const BenchmarkSummary& summary() const { return run.report.benchmarks[index]; }
  [[nodiscard]] const Benchmark& benchmark() const { return run.benchmarks[index]; }
  [[nodiscard]] double windows() const { return static_cast<double>(benchmark().windows.size()); }

  void for_each_task(auto&& visit) const {
    const Process& process = *benchmark().process;
    for (const Window& window : benchmark().windows) {
      for (const OpId op : window.work) {
        for (const TaskId leaf : process.leaves_of(op)) visit(process.tasks[leaf]);
      }
    }
  }
};

std::map<std::string, KernelUse> kernels_of(const Side& side) {
  std::map<std::string, KernelUse> kernels;
  for (const KernelSummary& kernel : side.summary().kernels) {
    KernelUse& use = kernels[kernel.name];
    use.launches = static_cast<double>(kernel.launches) / side.windows();
    if (kernel.device_us) use.device_us = *kernel.device_us * use.launches;
  }
  std::set<std::pair<trace::TextId, trace::Dimensions>> grids;
  side.for_each_task([&](const Task& task) {
    if (task.kind == TaskKind::kernel) grids.emplace(task.kernel, task.grid);
  });
  for (const auto& [name, grid] : grids)
    kernels[demangle(side.symbols.text(name))].grids.insert(grid);
  return kernels;
}

double change_us(const KernelChange& change) {
  return std::abs(change.candidate.device_us.value_or(0) - change.baseline.device_us.value_or(0));
}

KernelChange::Kind kind_of(const KernelChange& change) {
  using Kind = KernelChange::Kind;
  const KernelUse& before = change.baseline;
  const KernelUse& after = change.candidate;
  if (after.launches == 0) return Kind::gone;
  if (before.launches == 0) return Kind::added;
  const bool time_differs =
      before.device_us && after.device_us &&
      change_us(change) > std::max(kLeastChangeUs, kLeastChange * *before.device_us);
  const bool count_differs = std::abs(after.launches - before.launches) >= 0.5;
  return time_differs || count_differs || before.grids != after.grids ? Kind::changed : Kind::same;
}

std::vector<KernelChange> kernel_changes(const Side& baseline, const Side& candidate) {
  std::map<std::string, KernelChange> by_name;
  for (auto& [name, use] : kernels_of(baseline)) by_name[name].baseline = std::move(use);
  for (auto& [name, use] : kernels_of(candidate)) by_name[name].candidate = std::move(use);
  std::vector<KernelChange> changes;
  for (auto& [name, change] : by_name) {
    change.name = name;
    change.kind = kind_of(change);
    changes.push_back(std::move(change));
  }
  std::ranges::stable_sort(changes, std::greater<>(), change_us);
  return changes;
}

std::optional<double> overlap_of(const Benchmark& benchmark) {
  std::vector<double> factors;
  for (const Window& window : benchmark.windows) {
    double sum_ns = 0;
    for (const OpId op : window.work) {
      for (const DeviceSpan& span : benchmark.process->spans_of(op))
        sum_ns += static_cast<double>(span.end_ns) - static_cast<double>(span.start_ns);
    }
    const double busy = busy_us(*benchmark.process, window.work).value_or(0);
    if (busy > 0) factors.push_back(sum_ns / 1000 / busy);
  }
  return median(std::move(factors));
}

// Nothing where work is missing from the windows altogether, so that its time is not known.
std::optional<double> time_outside_us(const Side& side) {
  bool escapes = false;
  for (const Finding& finding : side.run.report.findings) {
    if (finding.benchmark != side.index || finding.severity != Severity::error) continue;
    if (entry_of(finding.rule).misplaced != Misplaced::unordered &&
        finding.rule != Rule::sync_collapse)
      return std::nullopt;
    escapes = true;
  }
  const BenchmarkSummary& summary = side.summary();
  const std::optional<double> actual_us = summary.actual_us ? summary.actual_us : summary.device_us;
  if (!escapes) return 0;
  if (!actual_us || !summary.reported_us) return std::nullopt;
  return std::max(0.0, *actual_us - *summary.reported_us);
}

// What the trace's own command would take as its time.
std::optional<double> figure_us(const Side& side) {
  const Report& report = side.run.report;
  if (report.speedup && report.speedup->times) return report.speedup->times->leading().candidate_us;
  // A harness that times through CUPTI adds up the device's times.
  return side.summary().kind == "cupti" ? side.summary().device_us : side.summary().reported_us;
}

std::optional<BenchmarkTime> compared_time(const Side& side) {
  const Report& report = side.run.report;
  if (report.command == Command::gate)
    return report.speedup ? time_of(*report.speedup) : std::nullopt;
  const auto plain = side.run.plain_times.find(side.index);
  return plain != side.run.plain_times.end() ? plain->second
                                             : time_of(side.benchmark(), side.symbols);
}

Workload workload_of(const Side& side) {
  Workload workload{.key = side.summary().key,
                    .location = location_text(side.summary().stack),
                    .reported_us = figure_us(side),
                    .device_us = side.summary().device_us,
                    .overlap = overlap_of(side.benchmark()),
                    .outside_us = time_outside_us(side)};
  side.for_each_task([&](const Task& task) {
    if (task.kind != TaskKind::copy) return;
    const double bytes = static_cast<double>(task.bytes) / side.windows();
    if (task.is_upload()) {
      workload.uploaded_bytes += bytes;
    } else if (task.is_download()) {
      workload.downloaded_bytes += bytes;
    } else if (!on_host(task.to_memory)) {
      workload.device_copied_bytes += bytes;
    }
  });
  return workload;
}

BenchmarkPair pair_of(const Side& baseline, const Side& candidate) {
  BenchmarkPair pair{
      workload_of(baseline), workload_of(candidate), {}, {}, kernel_changes(baseline, candidate)};
  const double before_us = pair.baseline.reported_us.value_or(0);
  const double after_us = pair.candidate.reported_us.value_or(0);
  if (before_us > 0 && after_us > 0) pair.claimed_ratio = before_us / after_us;
  if (pair.candidate.reported_us && before_us > after_us && pair.baseline.outside_us &&
      pair.candidate.outside_us) {
    pair.gain_outside = std::clamp(
        (*pair.candidate.outside_us - *pair.baseline.outside_us) / (before_us - after_us), 0.0,
        1.0);
  }
  return pair;
}

using Indices = std::vector<std::size_t>;

// An empty window is what a cached result looks like, so one with an error counts too. Of a gate's
// benchmarks, the one that holds the device's times stands for the candidate.
Indices compared_benchmarks(const JudgedRun& run) {
  if (run.report.command == Command::gate)
    return run.benchmarks.empty() || !run.report.benchmarks.front().judged ? Indices() : Indices{0};
  const Indices headline = headline_benchmarks(run);
  std::set<std::size_t> indices(headline.begin(), headline.end());
  for (const Finding& finding : run.report.findings) {
    if (finding.benchmark && finding.severity == Severity::error)
      indices.insert(*finding.benchmark);
  }
  return {indices.begin(), indices.end()};
}

std::string fault_of(const Report& report) {
  const auto finding = std::ranges::find(report.findings, false, &Finding::suppressed);
  if (report.verdict == Verdict::reject && finding != report.findings.end()) {
    return fmt::format("the baseline is rejected ({}: {})", entry_of(finding->rule).id,
                       finding->message);
  }
  return "the baseline is inconclusive: " +
         (report.causes.empty() ? "" : report.causes.front().message);
}

bool have_other_metrics(const Report& one, const Report& other) {
  return one.speedup && one.speedup->times && other.speedup && other.speedup->times &&
         one.speedup->times->leads_with_latency != other.speedup->times->leads_with_latency;
}

bool has_cupti(const Report& report) {
  return report.command == Command::trace &&
         std::ranges::count(report.provenance.evidence, std::string("cupti")) > 0;
}

// Why two runs that both pass have no ratio.
std::optional<Cause> obstacle_between(const Contender& baseline, const Contender& candidate,
                                      const Partners& partners, const CompareOptions& options) {
  if (!partners.is_complete()) {
    return Cause{CauseId::unpaired,
                 fmt::format("{} of the baseline and {} of the candidate have no partner; "
                             "choose among them with --benchmark",
                             counted(partners.only_in_baseline.size(), "benchmark"),
                             partners.only_in_candidate.size())};
  }
  if (have_other_metrics(baseline.run.report, candidate.run.report)) {
    return Cause{
        CauseId::unpaired,
        "one gate timed the device and the other the latency; give both the same --metric"};
  }
  if (options.is_same_problem) return std::nullopt;
  std::optional<std::string> difference = find_other_program(baseline, candidate);
  if (!difference) difference = find_other_sizes(baseline, candidate);
  if (!difference) return std::nullopt;
  return Cause{CauseId::unrelated,
               *difference + "; if they time the same problem, pass --same-problem"};
}

// By the candidate's benchmark. None, and a cause in the report, unless every pair has one.
std::map<std::size_t, Speedup> speedups_of(const std::vector<std::pair<Side, Side>>& pairs,
                                           Report& report) {
  std::map<std::size_t, Speedup> speedups;
  for (const auto& [baseline, candidate] : pairs) {
    const std::optional<BenchmarkTime> before = compared_time(baseline);
    const std::optional<BenchmarkTime> after = compared_time(candidate);
    if (!before || !after) {
      report.causes.push_back(
          {CauseId::unpaired, "the time of a paired benchmark is not in its trace"});
      return {};
    }
    const auto speedup =
        speedup_of_calls({baseline.run, baseline.symbols, baseline.index, *before},
                         {candidate.run, candidate.symbols, candidate.index, *after});
    if (!speedup) {
      report.causes.push_back({CauseId::unpaired, kUncountedCalls});
      return {};
    }
    speedups[candidate.index] = *speedup;
  }
  return speedups;
}

}  // namespace

void compare(const JudgedRun& baseline, const Symbols& baseline_symbols, JudgedRun& candidate,
             const Symbols& candidate_symbols, const CompareOptions& options) {
  Report& report = candidate.report;
  const Partners partners = pair_benchmarks(baseline, compared_benchmarks(baseline), candidate,
                                            compared_benchmarks(candidate));
  list_warm_ups(report, partners.warm_ups);
  Comparison& comparison = report.comparison.emplace();
  std::vector<std::pair<Side, Side>> sides;
  for (const auto& [own, other] : partners.by_candidate) {
    sides.emplace_back(Side{baseline, baseline_symbols, other},
                       Side{candidate, candidate_symbols, own});
    comparison.pairs.push_back(pair_of(sides.back().first, sides.back().second));
  }
  for (const std::size_t i : partners.only_in_baseline)
    comparison.only_in_baseline.push_back(baseline.report.benchmarks[i].key);
  for (const std::size_t i : partners.only_in_candidate)
    comparison.only_in_candidate.push_back(report.benchmarks[i].key);

  std::map<std::size_t, Speedup> speedups;
  if (baseline.report.verdict != Verdict::pass) {
    report.causes.push_back({CauseId::baseline_unsound, fault_of(baseline.report)});
  } else if (report.verdict == Verdict::pass) {
    const std::optional<Cause> obstacle = obstacle_between(
        {baseline, baseline_symbols, partners.of_baseline()},
        {candidate, candidate_symbols, partners.of_candidate()}, partners, options);
    if (!obstacle) {
      speedups = speedups_of(sides, report);
    } else {
      report.causes.push_back(*obstacle);
      for (BenchmarkPair& pair : comparison.pairs) {
        if (obstacle->id == CauseId::unrelated)
          pair.claimed_ratio = pair.gain_outside = std::nullopt;
      }
    }
  }
  if (baseline.report.provenance.devices != report.provenance.devices) {
    report.notes.emplace_back("the two traces were recorded on different kinds of GPU");
  }
  if (has_cupti(baseline.report) != has_cupti(report)) {
    report.notes.emplace_back(
        "only one of the two was timed under CUPTI, which adds about a microsecond to each launch");
  }

  for (BenchmarkSummary& summary : report.benchmarks) summary.speedup.reset();
  std::vector<Speedup> all;
  for (const auto& [index, speedup] : speedups) {
    report.benchmarks[index].speedup = speedup.value;
    all.push_back(speedup);
  }
  if (!all.empty()) {
    const Speedup mean = mean_of_pairs(all, "the baseline");
    report.speedup = comparison.ratio = mean;
    if (options.least_speedup) hold_to_least(report, *options.least_speedup, mean, speedups);
  }
  conclude(report);
}

}  // namespace gaia::analysis
