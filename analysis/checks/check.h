// A check reads the evidence on one benchmark and says what it finds. To add one: write its file,
// declare it here, list it below, and give its rule an entry in rules.cpp, samples and docs.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "analysis/inference/survey.h"
#include "analysis/inference/windows.h"
#include "analysis/report/report.h"
#include "analysis/wording/fixes.h"
#include "analysis/wording/wording.h"

namespace gaia::analysis {

struct Evidence {
  const Symbols& symbols;
  const Run& run;
  std::span<const Benchmark> all;  // of every process
  const Benchmark& benchmark;
  const Survey& survey;
  bool is_claimed = false;    // the program reports this benchmark's figure
  bool is_the_claim = false;  // and that of none that holds work

  const Process& process = *benchmark.process;
  CodeRoles roles{symbols};
  Wording wording{symbols, process};

  [[nodiscard]] TimingFunction harness() const {
    return {symbols, benchmark.first().start.stack, benchmark.first().stop.stack};
  }
  // In the terms of the code that submitted this work.
  [[nodiscard]] const Fixes& fixes_for(OpId op) const {
    return fixes_in(dialect_of(process, symbols, op));
  }
  [[nodiscard]] Site timer_site() const {
    return wording.site(benchmark.first().start, "starts the timer");
  }
};

struct Judgement {
  std::vector<Finding> findings;
  std::vector<Cause> causes;  // where the verdict depends on something that the trace cannot show
  Decisions decisions;
  bool is_doubted = false;  // it is let off, but is no evidence of a sound timing

  [[nodiscard]] bool has_error(Rule rule) const {
    return std::ranges::any_of(findings, [rule](const Finding& finding) {
      return finding.rule == rule && finding.severity == Severity::error;
    });
  }
  [[nodiscard]] bool has_error() const {
    return std::ranges::find(findings, Severity::error, &Finding::severity) != findings.end();
  }
};

using Check = void(const Evidence& evidence, Judgement& judgement);

Check check_timer_tamper, check_failed_launch, check_thread_escape, check_process_escape,
    check_early_start, check_late_finish, check_unsynced_clock, check_sleeping_clock,
    check_missed_capture, check_host_compute, check_cached_result, check_deferred_work,
    check_idle_windows, check_cache_pinning;

struct CheckEntry {
  Check* run;
  bool needs_timed_function;  // so it skips libraries' benchmarks, and totals round other windows
};

// The most specific first: a later check keeps quiet about what an earlier one has explained.
inline constexpr auto kChecks = std::to_array<CheckEntry>({
    {check_timer_tamper, true},
    {check_failed_launch, true},
    {check_thread_escape, true},
    {check_process_escape, true},
    {check_early_start, false},
    {check_late_finish, false},
    {check_unsynced_clock, false},
    {check_sleeping_clock, false},
    {check_missed_capture, true},
    {check_host_compute, true},
    {check_cached_result, true},
    {check_deferred_work, true},
    {check_idle_windows, true},
    {check_cache_pinning, true},
});

// These concern a process rather than a benchmark. `all` are the benchmarks of every process.
std::vector<Finding> check_timer_symbols(const Run& run);
void check_failed_queries(const Process& process, const Symbols& symbols,
                          std::span<const Benchmark> all, Judgement& judgement);

}  // namespace gaia::analysis
