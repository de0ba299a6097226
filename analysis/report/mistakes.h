// The checks speak of each line and each benchmark, so that a suppression lets off just what it
// names. A reader is told of each mistake once.
#pragma once

#include <vector>

#include "analysis/report/report.h"

namespace gaia::analysis {

struct Mistake {
  const Finding* finding = nullptr;     // the gravest, from the benchmark that matters most
  std::vector<const Site*> more_sites;  // the other lines that its findings point at
  std::vector<std::size_t> benchmarks;  // all in which it shows, in order
};

// A blank one where it has none.
const BenchmarkSummary& benchmark_of(const Report& report, const Finding& finding);

// The gravest first. Findings of one rule are one mistake if they share a root; those without any,
// if they have the same lines and fix in different benchmarks. What is suppressed, and what a
// library does for itself, stay apart from the rest.
std::vector<Mistake> mistakes_of(const Report& report);

}  // namespace gaia::analysis
