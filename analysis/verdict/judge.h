#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/checks/claims.h"
#include "analysis/inference/windows.h"
#include "analysis/model/model.h"
#include "analysis/report/report.h"
#include "analysis/report/selection.h"
#include "analysis/verdict/comparing/times.h"

namespace gaia::analysis {

struct Options {
  Policy policy;
  std::vector<std::string> nvtx_globs;
  std::vector<std::string> selectors;  // none: every benchmark
  std::vector<Claim> claims;
  std::optional<std::string> claim_problem;  // a claim was asked for, and could not be read
  bool bitwise = false;                      // `verify` holds the program to equal bits
  bool require_custom_kernel = false;
  bool is_same_problem = false;  // as its reference's, whatever their sizes
  bool explains = false;         // why each window was or was not formed
};

struct JudgedRun {
  Report report;
  std::vector<Benchmark> benchmarks;  // one for each of the report's
  const Run* run = nullptr;
  // What the later runs of `verify` gave, by benchmark.
  std::map<std::size_t, BenchmarkTime> plain_times;
  std::map<std::size_t, BenchmarkTime> fenced_times;
};

// The same run and options always give the same report.
JudgedRun judge_run(const Run& run, const Symbols& symbols, const Options& options);

// What a user would call the program's timings: no totals, and only the claimed ones if any are.
std::vector<std::size_t> headline_benchmarks(const JudgedRun& run);

}  // namespace gaia::analysis
