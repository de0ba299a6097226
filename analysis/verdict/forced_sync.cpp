#include "analysis/verdict/forced_sync.h"

#include <fmt/core.h>

#include <cmath>
#include <set>

#include "analysis/checks/evidence_gaps.h"
#include "analysis/inference/benchmarks.h"
#include "analysis/model/append.h"
#include "analysis/report/formats.h"
#include "analysis/verdict/comparing/call_counts.h"
#include "analysis/verdict/comparing/kinship.h"
#include "analysis/verdict/comparing/warm_ups.h"
#include "analysis/verdict/creation_order.h"
#include "analysis/verdict/pairing.h"
#include "analysis/verdict/planning.h"
#include "analysis/verdict/summary.h"

namespace gaia::analysis {
namespace {

// Events have a resolution of about half a microsecond, and a wait between streams costs as much.
constexpr double kLeastGapUs = 2;

bool is_order_error(const Finding& finding) {
  return finding.severity == Severity::error && !finding.suppressed &&
         entry_of(finding.rule).misplaced == Misplaced::unordered;
}

// Finds the first run's benchmarks again in a later one.
class LaterRun {
 public:
  LaterRun(const Run* run, const Symbols& symbols, const Options& options) : symbols_(symbols) {
    if (run == nullptr) return;
    for (const Process& process : run->processes) {
      if (!has_lost_calls(process)) {
        append(benchmarks_, find_benchmarks(process, symbols, options.nvtx_globs));
      }
    }
  }

  // By its marks and kernels; or, where an autotuner chose otherwise, by its marks and turn.
  [[nodiscard]] const Benchmark* find(const Benchmark& wanted,
                                      std::span<const Benchmark> siblings) const {
    for (const bool by_kernels : {true, false}) {
      const auto ours = alike(wanted, siblings, by_kernels);
      const auto theirs = alike(wanted, benchmarks_, by_kernels);
      if (ours.size() == theirs.size())
        return theirs[std::ranges::find(ours, &wanted) - ours.begin()];
    }
    return nullptr;
  }

 private:
  static auto kernels_of(const Benchmark& benchmark) {
    const Process& process = *benchmark.process;
    std::set<std::tuple<trace::TextId, trace::Dimensions, std::uint64_t>> kernels;
    for (const OpId op : benchmark.last().work) {
      if (process.ops[op].origin.thread != benchmark.last().start.thread) continue;
      for (const TaskId leaf : process.leaves_of(op)) {
        const Task& task = process.tasks[leaf];
        kernels.emplace(task.kernel, task.grid, task.bytes);
      }
    }
    return kernels;
  }

  [[nodiscard]] auto marks_of(const Benchmark& benchmark) const {
    return std::tuple(benchmark.kind(), symbols_.place(benchmark.first().start.stack),
                      symbols_.place(benchmark.first().stop.stack));
  }

  [[nodiscard]] std::vector<const Benchmark*> alike(const Benchmark& wanted,
                                                    std::span<const Benchmark> all,
                                                    bool by_kernels) const {
    const auto kernels = kernels_of(wanted);
    std::vector<const Benchmark*> found;
    for (const Benchmark& other : all) {
      if (marks_of(other) == marks_of(wanted) && (!by_kernels || kernels_of(other) == kernels)) {
        found.push_back(&other);
      }
    }
    sort_by_creation(found, [](const Benchmark* benchmark) { return benchmark->process; });
    return found;
  }

  const Symbols& symbols_;
  std::vector<Benchmark> benchmarks_;
};

// Those with a time, that the order shows to hold all their work.
std::vector<const Window*> sound_windows(const Benchmark& benchmark) {
  std::vector<const Window*> windows;
  for (const Window& window : benchmark.windows) {
    const auto is_inside = [&](OpId op) { return encloses(*benchmark.process, window, op); };
    if (window.reported_us && std::ranges::all_of(window.work, is_inside))
      windows.push_back(&window);
  }
  return windows;
}

// What the fences of one window cost where they have nothing to wait for, as the quickest show.
// Nothing where the windows needed no fence, so that the two runs differ by noise alone.
std::optional<double> fence_latency_us(const Benchmark& benchmark) {
  std::vector<double> durations_us;
  std::size_t inside = 0;
  for (const FenceCall& fence : benchmark.process->fences) {
    durations_us.push_back(static_cast<double>(fence.duration_ns) / 1000);
    inside += benchmark.window_at(fence.entry) != nullptr ? 1 : 0;
  }
  if (inside == 0) return std::nullopt;
  return quantile(std::move(durations_us), 0.25).value_or(0) * static_cast<double>(inside) /
         static_cast<double>(benchmark.windows.size());
}

// A thread's work that is submitted after the stop mark is beyond any fence.
bool escapes_fences(const Report& report, std::size_t benchmark) {
  return std::ranges::any_of(report.findings, [&](const Finding& finding) {
    return finding.benchmark == benchmark && finding.severity == Severity::error &&
           entry_of(finding.rule).misplaced == Misplaced::later;
  });
}

void retime(JudgedRun& first, std::size_t index, const Benchmark* plain, const Benchmark* fenced,
            const Symbols& symbols) {
  BenchmarkSummary& summary = first.report.benchmarks[index];
  const std::optional<double> traced_us = summary.reported_us;
  const std::vector<double> plain_us =
      reported_times_us(plain != nullptr ? *plain : first.benchmarks[index]);
  summary.reported_us = median(plain_us);
  if (const auto time = plain != nullptr ? time_of(*plain, symbols) : std::nullopt)
    first.plain_times[index] = *time;

  const char* const obstacle = obstacle_to_fences(first, index);
  const auto sound = fenced != nullptr ? sound_windows(*fenced) : std::vector<const Window*>();
  std::vector<double> fenced_us;
  fenced_us.reserve(sound.size());
  for (const Window* const window : sound) fenced_us.push_back(window->reported_us.value_or(0));
  if (obstacle != nullptr && (summary.kind == "event" || fenced_us.empty())) {
    summary.actual_problem = obstacle;
  } else if (escapes_fences(first.report, index)) {
    summary.actual_problem = "its work is submitted outside the marks, where no fence reaches";
  } else if (fenced == nullptr) {
    summary.actual_problem = "it was not found again in the fenced run";
  } else if (2 * fenced_us.size() < fenced->windows.size()) {
    summary.actual_problem =
        obstacle != nullptr
            ? obstacle
            : "the fenced run's work was not the first run's, and escaped the fences";
  } else {
    summary.actual_us = median(fenced_us);
    if (const auto time = time_of(*fenced, symbols, sound)) first.fenced_times[index] = *time;
  }
  if (!summary.actual_us || !summary.reported_us || plain == nullptr) return;

  Finding finding =
      describe_collapse(first.report, index, *summary.reported_us, *summary.actual_us);
  double noise_us = spread(plain_us) + spread(fenced_us);
  // Alone, timings must also stand out from the difference between two runs without fences.
  if (finding.severity != Severity::error)
    noise_us += std::abs(traced_us.value_or(0) - *summary.reported_us);
  const double gap_us = *summary.actual_us - *summary.reported_us;
  const std::optional<double> latency_us = fence_latency_us(*fenced);
  summary.needs_no_fence = fenced->process->fences.empty();
  if (latency_us && *summary.actual_us >= kCollapseRatio * *summary.reported_us &&
      gap_us > std::max(kLeastGapUs, noise_us + *latency_us)) {
    first.report.findings.push_back(std::move(finding));
  }
}

}  // namespace

Finding describe_collapse(const Report& report, std::size_t benchmark, double reported_us,
                          double fenced_us) {
  const auto cause = std::ranges::find_if(report.findings, [&](const Finding& finding) {
    return finding.benchmark == benchmark && is_order_error(finding);
  });
  const bool is_explained = cause != report.findings.end();
  Finding finding{
      .rule = Rule::sync_collapse,
      .severity = is_explained ? Severity::error : Severity::warning,
      .message = fmt::format("with synchronization forced the work takes {}, not {}",
                             duration_text(fenced_us), duration_text(reported_us)),
      .explanation = is_explained ? "The difference is the work that ran outside the window."
                                  : "No error of order explains this, so it may be noise, such as "
                                    "another process on the GPU. Timings alone never reject.",
      .fix = is_explained ? cause->fix
                          : "run it again on an idle GPU; if the gap stays, use the fenced time",
      .count = report.benchmarks[benchmark].windows,
      .benchmark = benchmark};
  if (is_explained && !cause->sites.empty()) finding.sites.push_back(cause->sites.front());
  finding.sites.push_back({"starts the timer", report.benchmarks[benchmark].stack});
  return finding;
}

void apply_fenced_times(JudgedRun& first, const Run* plain, const Run* fenced,
                        const Symbols& symbols, const Options& options) {
  const LaterRun plain_run(plain, symbols, options);
  const LaterRun fenced_run(fenced, symbols, options);
  for (std::size_t i = 0; i < first.benchmarks.size(); ++i) {
    BenchmarkSummary& summary = first.report.benchmarks[i];
    summary.actual_us.reset();
    if (!is_retimed(first, i)) {
      summary.actual_problem = "it is not one of the judged timings";
    } else if (fenced == nullptr) {
      summary.actual_problem = "no fenced run was made";
    } else {
      retime(first, i, plain_run.find(first.benchmarks[i], first.benchmarks),
             fenced_run.find(first.benchmarks[i], first.benchmarks), symbols);
    }
  }
}

void apply_speedup(JudgedRun& program, const JudgedRun& reference, const Symbols& symbols,
                   const Options& options) {
  Report& report = program.report;
  const auto decline = [&](const std::string& why) {
    report.notes.push_back("there is no speed-up, since " + why);
  };
  for (const Finding& finding : reference.report.findings) {
    if (finding.severity == Severity::error && !is_order_error(finding) &&
        finding.rule != Rule::sync_collapse) {
      return decline(fmt::format("the reference's own timing breaks {}: {}",
                                 entry_of(finding.rule).id, finding.message));
    }
  }
  const Partners partners = pair_benchmarks(reference, headline_benchmarks(reference), program,
                                            headline_benchmarks(program));
  list_warm_ups(report, partners.warm_ups);
  if (const std::size_t paired = partners.by_candidate.size(); !partners.is_complete()) {
    return decline(
        fmt::format("the program has {} and the reference {}; pair them with --benchmark",
                    counted(paired + partners.only_in_candidate.size(), "benchmark"),
                    paired + partners.only_in_baseline.size()));
  }
  // --reference says that the programs belong together, but not that their arguments do.
  const auto other_sizes = find_other_sizes({reference, symbols, partners.of_baseline()},
                                            {program, symbols, partners.of_candidate()});
  if (other_sizes && !options.is_same_problem)
    return decline(*other_sizes + "; if the problem is the same, pass --same-problem");

  std::vector<Speedup> pairs;
  for (const auto& [index, partner] : partners.by_candidate) {
    const BenchmarkSummary& own = report.benchmarks[index];
    const BenchmarkSummary& other = reference.report.benchmarks[partner];
    const bool has_time = program.fenced_times.contains(index);
    if (!has_time || !reference.fenced_times.contains(partner)) {
      return decline(fmt::format("the benchmark at {} has no fenced time",
                                 location_text((has_time ? other : own).stack)));
    }
    const BenchmarkTime& before = reference.fenced_times.at(partner);
    // A rewound time is that of a few launches, and has no interval.
    const BenchmarkTime after =
        own.is_rewound ? BenchmarkTime{own.actual_us.value_or(1)} : program.fenced_times.at(index);
    const std::optional<Speedup> speedup =
        speedup_of_calls({reference, symbols, partner, before}, {program, symbols, index, after});
    if (!speedup) return decline(kUncountedCalls);
    pairs.push_back(*speedup);
  }
  auto pair = pairs.begin();
  for (const std::size_t i : partners.of_candidate()) report.benchmarks[i].speedup = pair++->value;
  report.speedup = mean_of_pairs(pairs, "the reference");
}

}  // namespace gaia::analysis
