// The line that tells a terminal how far a batch has got, how fast it goes, and its verdicts so
// far.
#pragma once

#include <chrono>
#include <deque>
#include <map>

#include "cli/os/terminal.h"

namespace gaia::cli {

class BatchProgress {
 public:
  // A candidate has been judged in this run, and was not resumed.
  void count_judged();
  // `counts` are by exit code.
  void show(const std::map<int, std::size_t>& counts, std::size_t listed);
  // Before anything else is printed.
  void hide() { line_.show(""); }

 private:
  using Clock = std::chrono::steady_clock;

  Progress line_;
  // The rate is that of the latest results, which came after the first of these times.
  std::deque<Clock::time_point> times_{Clock::now()};
};

}  // namespace gaia::cli
