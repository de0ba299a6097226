#include "analysis/verdict/gate.h"

#include <fmt/core.h>

#include "analysis/checks/check.h"
#include "analysis/checks/evidence_gaps.h"
#include "analysis/model/append.h"
#include "analysis/report/conclude.h"
#include "analysis/verdict/forced_sync.h"
#include "analysis/verdict/gate_speedup.h"
#include "analysis/verdict/kernel_origins.h"
#include "analysis/verdict/summary.h"
#include "trace/names.h"

namespace gaia::analysis {
namespace {

// The values settle what the passive heuristics about caches and lazy results can only guess at.
constexpr std::array kGateChecks{check_failed_launch, check_thread_escape, check_process_escape,
                                 check_early_start,   check_late_finish,   check_cache_pinning};

class GateJudge {
 public:
  GateJudge(const Model& model, GateResult result, const Options& options)
      : symbols_(model.symbols),
        options_(options),
        result_(std::move(result)),
        candidate_(&model.runs.front(), result_.candidate),
        baseline_(model.run(trace::role::kBaseline), result_.baseline) {}

  JudgedRun judge() && {
    report_ = {.command = Command::gate,
               .policy = options_.policy,
               .causes = std::move(result_.causes),
               .notes = std::move(result_.notes),
               .findings = std::move(result_.findings),
               .provenance = describe_provenance(*candidate_.run),
               .checks = std::move(result_.checks),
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
      if (result_.candidate) append(report_.notes, find_notes(*candidate_.run));
      add_causes(candidate_);
      add_causes(baseline_);
    }
    if (verdict_so_far(report_) == Verdict::pass) add_speedup();
    conclude(report_);
    return {std::move(report_), std::move(benchmarks_), candidate_.run};
  }

 private:
  // The candidate's windows behind a backlog come first, as they hold the device's times.
  void add_benchmarks() {
    for (const WorkerWindows* const worker : {&candidate_, &baseline_}) {
      add_benchmark(*worker, worker->backlog, "backlog");
      add_benchmark(*worker, worker->drained, "drained");
    }
    for (const WorkerWindows* const worker : {&candidate_, &baseline_})
      add_benchmark(*worker, worker->fenced, "fenced");
  }

  void add_benchmark(const WorkerWindows& worker, const Benchmark& benchmark, const char* kind) {
    if (benchmark.windows.empty()) return;
    benchmarks_.push_back(benchmark);
    BenchmarkSummary summary = summarize({&benchmark, 1}, symbols_).front();
    summary.judged = &worker == &candidate_;
    summary.label = summary.judged ? "candidate" : "baseline";
    summary.key = summary.label + '/' + kind;
    if (&benchmark != &worker.backlog) summary.actual_us = summary.reported_us;
    describe_origins(summary, *worker.process, symbols_);
    report_.benchmarks.push_back(std::move(summary));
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
    if (!candidate_.uncounted.windows.empty()) own.push_back(candidate_.uncounted);
    const Survey survey(*candidate_.process, symbols_, own);
    std::set<Rule> broken;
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
    }
    append(report_.findings, check_timer_symbols(*candidate_.run));
    if (candidate_.backlog.windows.empty()) return;
    std::string detail;
    for (const Rule rule : broken)
      detail += fmt::format("{}{}", detail.empty() ? "" : ", ", entry_of(rule).id);
    report_.checks.push_back(
        {2, "order", broken.empty() ? "pass" : "fail",
         broken.empty() ? fmt::format("all work lies inside {} behind a backlog",
                                      counted(candidate_.backlog.windows.size(), "window"))
                        : detail});
    judge_collapse();
  }

  // The fenced time may also hold the host's, so the device's own must bear it out.
  void judge_collapse() {
    const BenchmarkSummary* const fenced =
        summary(candidate_.fenced.windows.empty() ? "candidate/drained" : "candidate/fenced");
    const BenchmarkSummary& backlog = report_.benchmarks.front();
    if (fenced == nullptr || !fenced->actual_us || !backlog.reported_us) return;
    const double least_us = std::min(*fenced->actual_us, backlog.device_us.value_or(0));
    const double noise_us = spread(reported_times_us(candidate_.backlog));
    Finding finding = describe_collapse(report_, 0, *backlog.reported_us, *fenced->actual_us);
    if (finding.severity == Severity::error &&
        least_us > kCollapseRatio * *backlog.reported_us + noise_us) {
      report_.findings.push_back(std::move(finding));
    }
  }

  void judge_origins() {
    const std::vector<KernelSummary>& kernels = report_.benchmarks.front().kernels;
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
    report_.speedup = measure_speedup(candidate_, baseline_, result_.leads_with_latency);
    if (!report_.speedup) {
      report_.causes.push_back(
          {CauseId::no_window, "the trace does not hold the windows that the harness asked for"});
      return;
    }
    report_.speedup->baseline = result_.baseline_name;
    std::string detail =
        fmt::format("{} of {} back to back", counted(candidate_.drained.windows.size(), "window"),
                    counted(candidate_.calls_in_drained, "call"));
    if (!candidate_.fenced.windows.empty()) {
      detail = fmt::format("{} behind a backlog with a cold L2, and {}",
                           counted(candidate_.fenced.windows.size(), "fenced window"), detail);
    }
    report_.checks.push_back({2, "time", "pass", detail + ", in turns with the baseline"});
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
