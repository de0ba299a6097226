#include "analysis/report/statistics.h"

#include <numeric>

#include "tests/support/catch.h"

namespace gaia::analysis {
namespace {

TEST_CASE("quantiles lie between the ranks, whatever the order", "[statistics]") {
  CHECK(median({9, 1, 5}) == 5);
  CHECK(median({4, 1, 1000, 2}) == 3);
  CHECK(quantile({30, 10, 20}, 0) == 10);
  CHECK(quantile({30, 10, 20}, 0.25) == 15);
  CHECK(quantile({30, 10, 20}, 1) == 30);
  CHECK(spread({1000, 4, 3, 2, 1}) == 2);
  CHECK(spread({7}) == 0);
}

TEST_CASE("no values have no statistics", "[statistics]") {
  CHECK_FALSE(median({}).has_value());
  CHECK_FALSE(median_interval({}).has_value());
  CHECK(spread({}) == 0);
}

TEST_CASE("the median's interval has the ranks of the binomial tables", "[statistics]") {
  const auto [count, low, high, confidence] = GENERATE(table<std::size_t, double, double, double>({
      {1, 1, 1, 0},
      {2, 1, 2, 0.5},
      {5, 1, 5, 0.9375},
      {6, 1, 6, 0.9688},
      {8, 1, 8, 0.9922},
      {9, 2, 8, 0.9609},
      {20, 6, 15, 0.9586},
      {100, 40, 61, 0.9648},
      {2000, 956, 1045, 0.9534},  // 2^-2000 is less than any double
  }));
  std::vector<double> ranks(count);
  std::iota(ranks.rbegin(), ranks.rend(), 1);
  const Speedup::Interval interval = median_interval(ranks).value_or(Speedup::Interval{});
  CAPTURE(ranks.size());
  CHECK(interval.low == low);
  CHECK(interval.high == high);
  CHECK(interval.confidence == Approx(confidence).margin(1e-4));
}

}  // namespace
}  // namespace gaia::analysis
