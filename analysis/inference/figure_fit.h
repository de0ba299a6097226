// How much likelier a printed figure is to be a timer's than to be anything else.
//
// A timer's readings give the values that programs print: each reading, their sum, mean, median and
// extremes, the same without a warm-up, and each of those divided by a repeat count. A figure that
// rounds to one is evidence in proportion to its digits, and to how few values were on offer. A
// column of figures that all fit one timer is stronger still.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "analysis/model/model.h"

namespace gaia::analysis {

// A printed figure stands for all that round to it.
struct PrintedTime {
  double least = 0;
  double most = 0;
  double unit_us = 0;  // 0 where it is not known
  double prior = 0;    // the odds that it is some timer's
  Sequence entry = kNever;
  std::uint32_t column = 0;
  std::uint32_t column_size = 1;

  [[nodiscard]] bool may_be(double us) const;
};

PrintedTime printed_time(const trace::Figure& figure);
// One that the user has pointed out, among `count`.
PrintedTime claimed_time(double least_us, double most_us, std::size_t count);

struct TimerSample {
  double us = 0;
  Sequence end = 0;
};

struct TimerSeries {
  std::vector<TimerSample> samples;  // in order, and never none
  std::vector<double> repeats;       // ascending, from 1
  double share = 0;                  // of all the timers' prior weight
  double noise_us = 0;               // by which a sample may differ from what the program saw
  // Any figure within its range counts a little. That is for sound timers, which can only clear.
  bool fits_loosely = false;
  // Events tick every 32 ns, so sizes such as 4096 would fit them, if read as nanoseconds.
  bool is_coarse = false;
};

class FigureFit {
 public:
  struct Support {
    std::size_t figure = 0;
    double odds = 0;
  };

  explicit FigureFit(std::span<const PrintedTime> figures);

  // For each figure that the timer can give.
  [[nodiscard]] std::vector<Support> supports(const TimerSeries& timer) const;

 private:
  // A figure in one of the units that it may have.
  struct Meaning {
    double least_us;
    double most_us;
    double prior;
    std::size_t figure;
    bool assumes_nanoseconds;
  };

  std::span<const PrintedTime> figures_;
  std::vector<Meaning> meanings_;  // by most_us
};

}  // namespace gaia::analysis
