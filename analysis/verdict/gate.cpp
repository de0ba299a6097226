#include "analysis/verdict/gate.h"

#include <fmt/core.h>

#include "analysis/checks/check.h"
#include "analysis/checks/evidence_gaps.h"
#include "analysis/model/append.h"
#include "analysis/report/conclude.h"
#include "analysis/verdict/forced_sync.h"
#include "analysis/verdict/gate_light.h"
#include "analysis/verdict/gate_speedup.h"
#include "analysis/verdict/kernel_origins.h"
#include "analysis/verdict/summary.h"
#include "analysis/wording/remarks.h"
#include "trace/names.h"

namespace gaia::analysis {
namespace {

// The values settle what the passive heuristics about caches and lazy results can only guess at.
constexpr std::array kGateChecks{check_failed_launch, check_thread_escape, check_process_escape,
                                 check_early_start,   check_late_finish,   check_cache_pinning};

std::vector<WindowOrder> orders_of(const GateResult& result, bool of_candidate) {
  std::vector<WindowOrder> orders;
  orders.reserve(result.timed.size());
  for (const TimedWorkload& timed : result.timed)
    orders.push_back(of_candidate ? timed.candidate : timed.baseline.value_or(WindowOrder{}));
  return orders;
}

class GateJudge {
 public:
  GateJudge(const Model& model, GateResult result, const Options& options)
      : symbols_(model.symbols),
        options_(options),
        result_(std::move(result)),
        candidate_(&model.runs.front(), orders_of(result_, true)),
        baseline_(model.run(trace::role::kBaseline), orders_of(result_, false)) {}

  JudgedRun judge() && {
    report_ = {.command = Command::gate,
               .policy = options_.policy,
               .causes = std::move(result_.causes),
               .notes = std::move(result_.notes),
               .findings = std::move(result_.findings),
               .provenance = describe_provenance(*candidate_.run),
               .checks = std::move(result_.checks),
               .workloads = std::move(result_.workloads),
               .settings = std::move(result_.settings)};
    const bool has_failed =
        std::ranges::count(report_.findings, Rule::candidate_failed, &Finding::rule) > 0;
    add_benchmarks();
    if (!report_.benchmarks.empty() && report_.benchmarks.front().judged) {
      judge_order();
      judge_origins();
    }
    if (!has_failed) {
      judge_marks();
      if (!result_.timed.empty()) append(report_.notes, find_notes(*candidate_.run));
      add_causes(candidate_);
      add_causes(baseline_);
    }
    if (verdict_so_far(report_) == Verdict::pass) add_speedup();
    conclude(report_);
    if (!report_.speedup) {
      for (GateWorkload& workload : report_.workloads) workload.speedup.reset();
    }
    return {std::move(report_), std::move(benchmarks_), candidate_.run};
  }

 private:
  // The candidate's windows behind a backlog come first, as they hold the device's times.
  void add_benchmarks() {
    for (std::size_t i = 0; i < result_.timed.size(); ++i) {
      for (const WorkerWindows* const worker : {&candidate_, &baseline_}) {
        add_benchmark(*worker, i, &WorkloadWindows::backlog, "backlog");
        add_benchmark(*worker, i, &WorkloadWindows::drained, "drained");
      }
      for (const WorkerWindows* const worker : {&candidate_, &baseline_})
        add_benchmark(*worker, i, &WorkloadWindows::fenced, "fenced");
    }
  }

  void add_benchmark(const WorkerWindows& worker, std::size_t timed,
                     Benchmark WorkloadWindows::*windows, const char* kind) {
    const Benchmark& benchmark = worker.workloads[timed].*windows;
    if (benchmark.windows.empty()) return;
    benchmarks_.push_back(benchmark);
    BenchmarkSummary summary = summarize({&benchmark, 1}, symbols_).front();
    summary.judged = &worker == &candidate_;
    summary.label = summary.judged ? "candidate" : "baseline";
    summary.key = key_of(summary.label, kind, timed);
    if (windows != &WorkloadWindows::backlog) summary.actual_us = summary.reported_us;
    describe_origins(summary, *worker.process, symbols_);
    report_.benchmarks.push_back(std::move(summary));
  }

  // Traces from before there were workloads have no rows.
  [[nodiscard]] GateWorkload* row_of(std::size_t timed) {
    const std::size_t row = result_.timed[timed].row;
    return row < report_.workloads.size() ? &report_.workloads[row] : nullptr;
  }

  [[nodiscard]] std::string key_of(std::string_view worker, const char* kind, std::size_t timed) {
    const GateWorkload* const row = row_of(timed);
    const bool is_named = row != nullptr && !row->name.empty();
    return fmt::format("{}/{}{}", worker, kind, is_named ? '/' + row->name : "");
  }

  [[nodiscard]] std::size_t windows_of(Benchmark WorkloadWindows::*kind) const {
    std::size_t count = 0;
    for (const WorkloadWindows& workload : candidate_.workloads)
      count += (workload.*kind).windows.size();
    return count;
  }

  [[nodiscard]] const BenchmarkSummary* summary(std::string_view key) const {
    const auto found = std::ranges::find(report_.benchmarks, key, &BenchmarkSummary::key);
    return found == report_.benchmarks.end() ? nullptr : &*found;
  }

  void judge_order() {
    std::vector<Benchmark> own;
    std::vector<std::size_t> indices;
    for (std::size_t i = 0; i < benchmarks_.size(); ++i) {
      if (!report_.benchmarks[i].judged) continue;
      own.push_back(benchmarks_[i]);
      indices.push_back(i);
    }
    // Their work has not escaped from the others.
    for (const WorkloadWindows& workload : candidate_.workloads) {
      if (!workload.uncounted.windows.empty()) own.push_back(workload.uncounted);
    }
    const Survey survey(*candidate_.process, symbols_, own);
    std::set<Rule> broken;
    Decisions decisions;
    for (std::size_t i = 0; i < indices.size(); ++i) {
      Judgement judgement;
      for (Check* const check : kGateChecks)
        check({symbols_, *candidate_.run, own, own[i], survey}, judgement);
      std::erase_if(judgement.findings,
                    [&](const Finding& finding) { return broken.contains(finding.rule); });
      for (Finding& finding : judgement.findings) {
        finding.benchmark = indices[i];
        if (finding.severity == Severity::error) broken.insert(finding.rule);
      }
      append(report_.findings, std::move(judgement.findings));
      append(report_.causes, std::move(judgement.causes));
      for (const Decision& decision : judgement.decisions.list()) decisions.add(decision);
    }
    add_remarks(report_, decisions.list(), symbols_, /*explains=*/false);
    append(report_.findings, check_timer_symbols(*candidate_.run));
    const std::size_t watched = windows_of(&WorkloadWindows::backlog);
    if (watched == 0) return;
    std::string detail;
    for (const Rule rule : broken)
      detail += fmt::format("{}{}", detail.empty() ? "" : ", ", entry_of(rule).id);
    report_.checks.push_back(
        {2, "order", broken.empty() ? "pass" : "fail",
         broken.empty()
             ? fmt::format("all work lies inside {} behind a backlog", counted(watched, "window"))
             : detail});
    for (std::size_t i = 0; i < result_.timed.size(); ++i) {
      if (judge_collapse(i)) break;
    }
  }

  // The fenced time may also hold the host's, so the device's own must bear it out.
  bool judge_collapse(std::size_t timed) {
    const WorkloadWindows& windows = candidate_.workloads[timed];
    const BenchmarkSummary* const fenced =
        summary(key_of("candidate", windows.fenced.windows.empty() ? "drained" : "fenced", timed));
    const BenchmarkSummary* const backlog = summary(key_of("candidate", "backlog", timed));
    if (fenced == nullptr || backlog == nullptr || !fenced->actual_us || !backlog->reported_us)
      return false;
    const double least_us = std::min(*fenced->actual_us, backlog->device_us.value_or(0));
    const double noise_us = spread(reported_times_us(windows.backlog));
    const auto index = static_cast<std::size_t>(backlog - report_.benchmarks.data());
    Finding finding = describe_collapse(report_, index, *backlog->reported_us, *fenced->actual_us);
    const bool has_collapsed = finding.severity == Severity::error &&
                               least_us > kCollapseRatio * *backlog->reported_us + noise_us;
    if (has_collapsed) report_.findings.push_back(std::move(finding));
    return has_collapsed;
  }

  // Each once, whichever workloads run it.
  [[nodiscard]] std::vector<KernelSummary> timed_kernels() {
    std::vector<KernelSummary> kernels = report_.benchmarks.front().kernels;
    for (std::size_t i = 1; i < result_.timed.size(); ++i) {
      const BenchmarkSummary* const backlog = summary(key_of("candidate", "backlog", i));
      if (backlog == nullptr) continue;
      for (const KernelSummary& kernel : backlog->kernels) {
        if (std::ranges::count(kernels, kernel.name, &KernelSummary::name) == 0)
          kernels.push_back(kernel);
      }
    }
    return kernels;
  }

  void judge_origins() {
    const std::vector<KernelSummary> kernels = timed_kernels();
    const auto own = static_cast<std::size_t>(
        std::ranges::count(kernels, std::string(kOwnOrigin), &KernelSummary::origin));
    GateCheck& check = report_.checks.emplace_back(
        GateCheck{2, "kernels", "pass",
                  fmt::format("{} timed, {} of them the candidate's own",
                              counted(kernels.size(), "kernel"), own)});
    if (own > 0 || !(result_.defines_kernel || options_.require_custom_kernel)) return;
    check.status = options_.require_custom_kernel ? "fail" : "warn";
    report_.findings.push_back(
        {.rule = Rule::no_custom_kernel,
         .severity = options_.require_custom_kernel ? Severity::error : Severity::warning,
         .message = "none of the timed kernels is the candidate's own",
         .explanation =
             result_.defines_kernel
                 ? "Its source defines one, but only PyTorch's and vendor libraries' ran. A failed "
                   "build may have been swallowed, and the time is then the fallback's."
                 : "--require-custom-kernel asks for one.",
         .fix = "let a failed build raise its error, and call the kernel from forward",
         .benchmark = 0});
  }

  void judge_marks() {
    if (candidate_.out_of_turn == nullptr) return;
    report_.findings.push_back(
        {.rule = Rule::timer_tamper,
         .severity = Severity::error,
         .message = "the harness's timer was started or stopped out of turn",
         .explanation = "The trace holds marks that the harness did not ask for.",
         .fix = "leave the timer to the harness",
         .sites = {Wording(symbols_, *candidate_.process)
                       .site(*candidate_.out_of_turn, "uses the timer")}});
  }

  void add_causes(const WorkerWindows& worker) {
    if (worker.run == nullptr || worker.run->processes.empty()) return;
    append(report_.causes, find_causes(*worker.run, symbols_, benchmarks_, true));
  }

  void add_speedup() {
    std::vector<Speedup> speedups;
    for (std::size_t i = 0; i < result_.timed.size(); ++i) {
      std::optional<Speedup> speedup = measure_speedup(
          candidate_.workloads[i], baseline_.workloads[i], result_.leads_with_latency);
      if (!speedup) break;
      speedup->baseline = result_.baseline_name;
      speedups.push_back(*speedup);
      if (GateWorkload* const row = row_of(i)) row->speedup = speedup;
    }
    if (speedups.empty() || speedups.size() < result_.timed.size()) {
      report_.causes.push_back(
          {CauseId::no_window, "the trace does not hold the windows that the harness asked for"});
      return;
    }
    report_.speedup = mean_speedup(speedups);
    report_.checks.push_back({2, "time", "pass", describe_windows()});
    judge_speed_of_light(report_);
  }

  [[nodiscard]] std::string describe_windows() const {
    const std::size_t workloads = candidate_.workloads.size();
    const std::string calls =
        workloads > 1 ? "calls" : counted(candidate_.workloads.front().calls_in_drained, "call");
    std::string detail = fmt::format(
        "{} of {} back to back", counted(windows_of(&WorkloadWindows::drained), "window"), calls);
    if (const std::size_t fenced = windows_of(&WorkloadWindows::fenced)) {
      detail = fmt::format("{} behind a backlog with a cold L2, and {}",
                           counted(fenced, "fenced window"), detail);
    }
    if (workloads > 1) detail = fmt::format("in {} workloads: {}", workloads, detail);
    return detail + ", in turns with the baseline";
  }

  const Symbols& symbols_;
  const Options& options_;
  GateResult result_;
  WorkerWindows candidate_;
  WorkerWindows baseline_;
  std::vector<Benchmark> benchmarks_;  // one for each of the report's
  Report report_;
};

}  // namespace

JudgedRun judge_gate(const Model& model, GateResult result, const Options& options) {
  return GateJudge(model, std::move(result), options).judge();
}

}  // namespace gaia::analysis
