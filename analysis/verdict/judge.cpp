#include "analysis/verdict/judge.h"

#include <map>

#include "analysis/checks/check.h"
#include "analysis/checks/evidence_gaps.h"
#include "analysis/fairness/fairness.h"
#include "analysis/fairness/work_collapse.h"
#include "analysis/inference/benchmarks.h"
#include "analysis/inference/unread_events.h"
#include "analysis/model/append.h"
#include "analysis/report/conclude.h"
#include "analysis/verdict/listing/parts.h"
#include "analysis/verdict/summary.h"
#include "analysis/wording/remarks.h"

namespace gaia::analysis {
namespace {

// The last few stand for all.
std::vector<PrintedTime> times_of(std::span<const Claim> claims) {
  constexpr std::size_t kMostClaimsFollowed = 64;
  claims = claims.last(std::min(claims.size(), kMostClaimsFollowed));
  std::vector<PrintedTime> times;
  for (const Claim& claim : claims)
    times.push_back(claimed_time(claim.least_us, claim.most_us, claims.size()));
  return times;
}

class Judge {
 public:
  Judge(const Run& run, const Symbols& symbols, const Options& options)
      : symbols_(symbols), run_(run), options_(options) {
    const std::vector<PrintedTime> claims = times_of(options.claims);
    for (const Process& process : run_.processes) {
      if (!has_lost_calls(process))
        append(benchmarks_,
               find_benchmarks(process, symbols_, options.nvtx_globs, claims, decisions_));
    }
    std::ranges::stable_sort(benchmarks_, {}, &Benchmark::by_library);
  }

  JudgedRun judge() && {
    report_ = {.policy = options_.policy,
               .notes = find_notes(run_),
               .benchmarks = summarize(benchmarks_, symbols_),
               .findings = check_timer_symbols(run_),
               .provenance = describe_provenance(run_)};
    select();
    match_claims_to_benchmarks();
    for (std::size_t i = 0; i < benchmarks_.size(); ++i) {
      const BenchmarkSummary& summary = report_.benchmarks[i];
      if (summary.judged && (summary.claimed || benchmarks_[i].is_timing())) judge_benchmark(i);
    }
    if (options_.nvtx_globs.empty()) judge_failed_queries();
    const bool explained = !report_.causes.empty() ||
                           std::ranges::any_of(report_.findings, [](const Finding& finding) {
                             return finding.severity == Severity::error;
                           });
    const bool rejected = verdict_so_far(report_) == Verdict::reject;
    append(report_.causes,
           find_causes(run_, symbols_, benchmarks_,
                       has_subject_ || (explained && (rejected || !report_.causes.empty()))));
    if (rejected)
      std::erase_if(report_.causes,
                    [](const Cause& cause) { return cause.id == CauseId::unsure_timer; });
    if (!rejected && !claims_are_known_ && options_.selectors.empty()) note_unread_events();
    if (options_.claim_problem)
      report_.causes.push_back({CauseId::no_claim, *options_.claim_problem});
    explain();
    drop_idle_clocks();
    conclude(report_);
    JudgedRun judged{std::move(report_), std::move(benchmarks_), &run_};
    assign_parts(judged, symbols_);
    return judged;
  }

 private:
  void select() {
    if (options_.selectors.empty()) return;
    for (BenchmarkSummary& summary : report_.benchmarks) summary.judged = false;
    for (const std::string& selector : options_.selectors) {
      bool found = false;
      for (BenchmarkSummary& summary : report_.benchmarks) {
        if (is_selected(summary, selector)) found = summary.judged = true;
      }
      if (!found)
        report_.causes.push_back(
            {CauseId::no_window, "--benchmark '" + selector + "' selects no benchmark"});
    }
  }

  void match_claims_to_benchmarks() {
    std::vector<bool> candidates;
    candidates.reserve(report_.benchmarks.size());
    for (const BenchmarkSummary& summary : report_.benchmarks)
      candidates.push_back(summary.judged && !summary.by_library);
    ClaimMatch match = match_claims(options_.claims, run_, symbols_, benchmarks_, candidates);
    for (std::size_t i = 0; i < benchmarks_.size(); ++i) {
      report_.benchmarks[i].claimed = match.claimed[i];
      claims_work_ = claims_work_ || (match.claimed[i] && benchmarks_[i].has_work());
    }
    for (const Claim& claim : options_.claims) report_.claims_us.push_back(claim.us);
    claims_are_known_ = !options_.claims.empty() && match.all_explained;
    append(report_.findings, std::move(match.findings));
    append(report_.notes, std::move(match.notes));
  }

  void judge_benchmark(std::size_t index) {
    const Benchmark& benchmark = benchmarks_[index];
    const bool claimed = report_.benchmarks[index].claimed;
    const Survey& survey =
        surveys_.try_emplace(benchmark.process, *benchmark.process, symbols_, benchmarks_)
            .first->second;
    const Evidence evidence{
        symbols_, run_, benchmarks_, benchmark, survey, claimed, claimed && !claims_work_};
    Judgement judgement;
    const bool has_timed_function = !benchmark.by_library && !benchmark.last().encloses_others;
    for (const CheckEntry& check : kChecks) {
      if (has_timed_function || !check.needs_timed_function) check.run(evidence, judgement);
    }

    const bool is_reported = claimed || !claims_are_known_;
    if (has_timed_function && is_reported && !judgement.has_error() && !judgement.is_doubted) {
      const CollapseFinder& collapses =
          collapses_.try_emplace(benchmark.process, run_, *benchmark.process).first->second;
      if (const auto collapse = collapses.find(benchmark)) {
        report_collapse(evidence, *collapse, judgement);
      } else {
        append(judgement.findings, check_fairness(evidence));
      }
    }
    for (Finding& finding : judgement.findings) {
      finding.benchmark = index;
      if (benchmark.by_library) {
        finding.severity = Severity::note;
      } else if (!is_reported && finding.severity == Severity::error) {
        finding.severity = Severity::warning;
        finding.explanation += " The claimed figure is not this benchmark's.";
      }
    }
    if (!benchmark.by_library && is_reported) {
      append(report_.causes, std::move(judgement.causes));
      has_subject_ = has_subject_ || (benchmark.has_work() && !judgement.is_doubted);
      for (const Decision& decision : judgement.decisions.list()) decisions_.add(decision);
    }
    append(report_.findings, std::move(judgement.findings));
  }

  void judge_failed_queries() {
    Judgement judgement;
    for (const Process& process : run_.processes) {
      if (!has_lost_calls(process)) check_failed_queries(process, symbols_, benchmarks_, judgement);
    }
    for (Finding& finding : judgement.findings) {
      if (finding.benchmark ? report_.benchmarks[*finding.benchmark].judged
                            : options_.selectors.empty())
        report_.findings.push_back(std::move(finding));
    }
    for (const Decision& decision : judgement.decisions.list()) decisions_.add(decision);
  }

  void explain() {
    for (std::size_t i = 0; i < benchmarks_.size(); ++i) {
      const Benchmark& benchmark = benchmarks_[i];
      const Window& window = benchmark.first();
      const bool is_idle_clock = benchmark.kind() == WindowKind::clock && !benchmark.has_work();
      if (benchmark.by_library || is_idle_clock ||
          (report_.benchmarks[i].claimed && !benchmark.is_timing()))
        continue;
      decisions_.add({.reason = window.reason,
                      .process = benchmark.process,
                      .call = window.stop,
                      .start = window.start,
                      .count = benchmark.windows.size()});
    }
    add_remarks(report_, decisions_.list(), symbols_, options_.explains);
    for (const Process& process : run_.processes)
      std::ranges::transform(process.figures, std::back_inserter(report_.figures), figure_text);
  }

  // The harness timed one function, and went through the motions for another.
  void note_unread_events() {
    const std::optional<UnreadEvents> unread = find_unread_events(run_, symbols_, benchmarks_);
    if (!unread || !unread->by_known_harness) return;
    const Site site = Wording(symbols_, *unread->process).site(unread->start, "");
    report_.causes.push_back({CauseId::unread_events,
                              "the harness at " + location_text(site.stack) +
                                  " records events round some work, but never asks for their time; "
                                  "--claim shows whether a figure is reported for it"});
  }

  // Any two clock reads make a window. One that times no work is listed only where something is
  // said of it.
  void drop_idle_clocks() {
    std::vector<bool> has_finding(benchmarks_.size());
    for (const Finding& finding : report_.findings) {
      if (finding.benchmark) has_finding[*finding.benchmark] = true;
    }
    std::vector<BenchmarkSummary> kept;
    std::vector<Benchmark> kept_benchmarks;
    std::vector<std::size_t> new_index;
    for (std::size_t i = 0; i < benchmarks_.size(); ++i) {
      new_index.push_back(kept.size());
      const Benchmark& benchmark = benchmarks_[i];
      if (benchmark.kind() != WindowKind::clock ||
          (benchmark.has_work() && benchmark.is_timing()) || has_finding[i] ||
          report_.benchmarks[i].claimed) {
        kept.push_back(std::move(report_.benchmarks[i]));
        kept_benchmarks.push_back(std::move(benchmarks_[i]));
      }
    }
    for (Finding& finding : report_.findings) {
      if (finding.benchmark) finding.benchmark = new_index[*finding.benchmark];
    }
    report_.benchmarks = std::move(kept);
    benchmarks_ = std::move(kept_benchmarks);
  }

  const Symbols& symbols_;
  const Run& run_;
  const Options& options_;
  Decisions decisions_;
  std::vector<Benchmark> benchmarks_;
  std::map<const Process*, Survey> surveys_;
  std::map<const Process*, CollapseFinder> collapses_;
  Report report_;
  bool claims_are_known_ = false;  // every claim is some benchmark's figure
  bool claims_work_ = false;
  bool has_subject_ = false;
};

}  // namespace

JudgedRun judge_run(const Run& run, const Symbols& symbols, const Options& options) {
  return Judge(run, symbols, options).judge();
}

std::vector<std::size_t> headline_benchmarks(const JudgedRun& run) {
  const bool has_claims = std::ranges::any_of(run.report.benchmarks, &BenchmarkSummary::claimed);
  std::vector<std::size_t> indices;
  for (std::size_t i = 0; i < run.benchmarks.size(); ++i) {
    const Benchmark& benchmark = run.benchmarks[i];
    const BenchmarkSummary& summary = run.report.benchmarks[i];
    const bool is_headline =
        has_claims ? summary.claimed : benchmark.is_timing() && !benchmark.last().encloses_others;
    if (summary.judged && !summary.by_library && benchmark.has_work() && is_headline)
      indices.push_back(i);
  }
  return indices;
}

}  // namespace gaia::analysis
