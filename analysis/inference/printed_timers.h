// Which timers the program's figures come from: the series of clock stretches, and of event
// windows.
#pragma once

#include <set>
#include <span>
#include <vector>

#include "analysis/inference/figure_fit.h"
#include "analysis/inference/stretches.h"

namespace gaia::analysis {

class PrintedTimers {
 public:
  struct Timer {
    const StretchSeries* series = nullptr;  // or else:
    std::vector<std::size_t> event_windows;
    // Whether it is the best source of some figure, and how sure that is. Evidence for a timer that
    // ends early must outweigh all that there is for sound ones.
    Printed printed{};
    bool may_be_printed = false;  // it is sound, and would explain a figure about as well as any
    std::set<std::uint32_t> columns;

    [[nodiscard]] bool ends_early() const { return series != nullptr && series->ends_early; }
    [[nodiscard]] bool has_work() const { return series == nullptr || series->has_work; }
  };

  // Of `windows`, only those of events count.
  PrintedTimers(const TimerReads& reads, const Symbols& symbols, std::span<const Window> windows,
                std::span<const PrintedTime> figures);

  [[nodiscard]] const std::vector<Timer>& all() const { return timers_; }
  // Whether the figure tells anything about a timer of device work.
  [[nodiscard]] bool fits(std::size_t figure) const { return fitting_[figure]; }

 private:
  struct Source {
    std::size_t timer;
    double odds;
    double column_odds;  // summed over the figure's column
  };

  void add_event_timers(const Symbols& symbols, std::span<const Window> windows);
  void weigh(std::size_t index, const PrintedTime& figure, std::span<const Source> sources);

  Stretches stretches_;
  std::vector<Timer> timers_;
  std::vector<bool> fitting_;
};

}  // namespace gaia::analysis
