// For timings, order statistics only: a GPU's timings have outliers, and no known distribution.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "analysis/report/report.h"

namespace gaia::analysis {

// Each gives nothing for no values.
std::optional<double> quantile(std::vector<double> values, double fraction);
std::optional<double> median(std::vector<double> values);

// Of ratios, which are positive; there is at least one.
double geometric_mean(const std::vector<double>& ratios);

// The distance between the quartiles; 0 for no values.
double spread(const std::vector<double>& values);

// The narrowest pair of ranks that holds the true median with a confidence of 95%. Under six values
// none does, and it is their whole range, with the confidence that this has.
std::optional<Speedup::Interval> median_interval(std::vector<double> values);

// For the geometric mean of speed-ups that share their processes, and whose errors may therefore
// all lean one way. The means of the ends allow for that, where adding variances would not.
std::optional<Speedup::Interval> interval_of_mean(std::span<const Speedup> speedups);

}  // namespace gaia::analysis
