#include "analysis/verdict/gate.h"

#include <fmt/core.h>

#include <map>

#include "analysis/checks/check.h"
#include "analysis/checks/evidence_gaps.h"
#include "analysis/inference/find_windows.h"
#include "analysis/model/append.h"
#include "analysis/report/conclude.h"
#include "analysis/verdict/forced_sync.h"
#include "analysis/verdict/kernel_origins.h"
#include "analysis/verdict/summary.h"
#include "trace/names.h"

namespace gaia::analysis {
namespace {

using Role = trace::GateMark::Role;

// The values settle what the passive heuristics about caches and lazy results can only guess at.
constexpr std::array kGateChecks{check_failed_launch, check_thread_escape, check_process_escape,
                                 check_early_start,   check_late_finish,   check_cache_pinning};
constexpr double kSmallestGain = 1.05;

// One worker's two benchmarks. Either has no windows where the worker did not get that far.
struct Worker {
  const Run* run = nullptr;
  const Process* process = nullptr;
  Benchmark backlog;
  Benchmark drained;
  const Origin* misplaced = nullptr;

  Worker(const Run* its_run, const std::optional<WindowOrder>& order) : run(its_run) {
    if (run == nullptr || !order) return;
    for (const Process& each : run->processes) {
      if (each.identity.pid == order->pid && !has_lost_calls(each) && !each.gate_marks.empty())
        process = &each;
    }
    if (process == nullptr) return;
    std::map<Sequence, Role> starts;
    for (const auto& [origin, role] : process->gate_marks) {
      starts.emplace(origin.entry, role);
      if (role == Role::misplaced) misplaced = &origin;
    }
    std::vector<Window> alone;
    std::vector<Window> behind;
    for (Window& window : find_event_windows(*process)) {
      const auto start = starts.find(window.start.entry);
      if (start == starts.end()) continue;
      (start->second == Role::drained_start ? alone : behind).push_back(std::move(window));
    }
    drained = Benchmark::of(*process, std::move(alone));
    backlog = Benchmark::of(*process, std::move(behind));
  }

  [[nodiscard]] bool made(const WindowOrder& order) const {
    return !drained.windows.empty() && drained.windows.size() == order.drained &&
           !backlog.windows.empty() && backlog.windows.size() == order.backlog;
  }
};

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
    const std::size_t candidates = add_benchmarks(candidate_, "candidate");
    add_benchmarks(baseline_, "baseline");
    if (candidates > 0) {
      judge_order(candidates);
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
  // The windows behind a backlog come first, as they hold the device's times. Gives how many it
  // adds.
  std::size_t add_benchmarks(const Worker& worker, const std::string& name) {
    const std::size_t before = benchmarks_.size();
    for (const Benchmark* const benchmark : {&worker.backlog, &worker.drained}) {
      if (benchmark->windows.empty()) continue;
      const bool is_drained = benchmark == &worker.drained;
      benchmarks_.push_back(*benchmark);
      BenchmarkSummary summary = summarize({benchmark, 1}, symbols_).front();
      summary.key = name + (is_drained ? "/drained" : "/backlog");
      summary.label = name;
      summary.judged = &worker == &candidate_;
      if (is_drained) summary.actual_us = summary.reported_us;
      describe_origins(summary, *worker.process, symbols_);
      report_.benchmarks.push_back(std::move(summary));
    }
    return benchmarks_.size() - before;
  }

  [[nodiscard]] const BenchmarkSummary* summary(std::string_view key) const {
    const auto found = std::ranges::find(report_.benchmarks, key, &BenchmarkSummary::key);
    return found == report_.benchmarks.end() ? nullptr : &*found;
  }

  void judge_order(std::size_t candidates) {
    const std::span<const Benchmark> own(benchmarks_.data(), candidates);
    const Survey survey(*candidate_.process, symbols_, own);
    std::set<Rule> broken;
    for (std::size_t i = 0; i < own.size(); ++i) {
      Judgement judgement;
      for (Check* const check : kGateChecks)
        check({symbols_, *candidate_.run, own, own[i], survey}, judgement);
      std::erase_if(judgement.findings,
                    [&](const Finding& finding) { return broken.contains(finding.rule); });
      for (Finding& finding : judgement.findings) {
        finding.benchmark = i;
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

  // The fenced time also holds the host's, so the device's own must bear it out.
  void judge_collapse() {
    const BenchmarkSummary* const drained = summary("candidate/drained");
    const BenchmarkSummary& backlog = report_.benchmarks.front();
    if (drained == nullptr || !drained->actual_us || !backlog.reported_us) return;
    const double least_us = std::min(*drained->actual_us, backlog.device_us.value_or(0));
    const double noise_us = spread(reported_times_us(candidate_.backlog));
    Finding finding = describe_collapse(report_, 0, *backlog.reported_us, *drained->actual_us);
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
    if (candidate_.process == nullptr || !result_.candidate) return;
    const auto starts = candidate_.process->gate_marks.size();
    if (candidate_.misplaced == nullptr &&
        starts <= result_.candidate->drained + result_.candidate->backlog)
      return;
    const Origin& origin = candidate_.misplaced != nullptr
                               ? *candidate_.misplaced
                               : candidate_.process->gate_marks.back().first;
    report_.findings.push_back(
        {.rule = Rule::timer_tamper,
         .severity = Severity::error,
         .message = "the harness's timer was started or stopped out of turn",
         .explanation = "The trace holds marks that the harness did not ask for.",
         .fix = "leave the timer to the harness",
         .sites = {Wording(symbols_, *candidate_.process).site(origin, "uses the timer")}});
  }

  void add_causes(const Worker& worker) {
    if (worker.run == nullptr || worker.run->processes.empty()) return;
    append(report_.causes, find_causes(*worker.run, symbols_, benchmarks_, true));
  }

  void add_speedup() {
    const std::vector<double> ours = reported_times_us(candidate_.drained);
    const std::vector<double> theirs = reported_times_us(baseline_.drained);
    std::vector<double> ratios;
    for (std::size_t i = 0; i < std::min(ours.size(), theirs.size()); ++i) {
      if (ours[i] > 0) ratios.push_back(theirs[i] / ours[i]);
    }
    if (!result_.candidate || !result_.baseline || !candidate_.made(*result_.candidate) ||
        !baseline_.made(*result_.baseline) || ratios.empty()) {
      report_.causes.push_back(
          {CauseId::no_window, "the trace does not hold the windows that the harness asked for"});
      return;
    }
    Speedup speedup{median(ratios).value_or(0), result_.baseline_name, median_interval(ratios)};
    const double own_device_us = summary("candidate/backlog")->device_us.value_or(0);
    const double other_device_us = summary("baseline/backlog")->device_us.value_or(0);
    if (own_device_us > 0 && other_device_us > 0) {
      const double saved_us = median(theirs).value_or(0) - median(ours).value_or(0);
      speedup.on_device = other_device_us / own_device_us;
      speedup.is_launch_overhead =
          speedup.value >= kSmallestGain && other_device_us - own_device_us < saved_us / 2;
    }
    report_.checks.push_back(
        {2, "time", "pass",
         fmt::format("{} against {}'s {}, over {} with a cold L2",
                     duration_text(median(ours).value_or(0)), result_.baseline_name,
                     duration_text(median(theirs).value_or(0)),
                     counted(ours.size(), "drained, fenced window"))});
    report_.speedup = std::move(speedup);
  }

  const Symbols& symbols_;
  const Options& options_;
  GateResult result_;
  Worker candidate_;
  Worker baseline_;
  std::vector<Benchmark> benchmarks_;  // one for each of the report's
  Report report_;
};

}  // namespace

JudgedRun judge_gate(const Model& model, GateResult result, const Options& options) {
  return GateJudge(model, std::move(result), options).judge();
}

}  // namespace gaia::analysis
