// Every way in which a program may subtract its clock reads. A stretch runs from one read to a
// later one of the same thread and clock, and a series is the stretches between the same two lines.
#pragma once

#include <deque>
#include <map>
#include <vector>

#include "analysis/inference/timer_reads.h"

namespace gaia::analysis {

struct Stretch {
  const ClockRead* start = nullptr;
  const ClockRead* stop = nullptr;
};

struct StretchSeries {
  std::vector<Stretch> stretches;  // in order, and never none
  double weight = 0;               // 1 for consecutive reads, and less the more lie between
  bool ends_early = false;         // some stretch leaves work outstanding
  bool has_work = false;
};

class Stretches {
 public:
  // A series whose stretches do different work is also offered in its parts.
  Stretches(const TimerReads& reads, const Symbols& symbols);

  [[nodiscard]] const std::vector<StretchSeries>& all() const { return series_; }

 private:
  void add_timer(const Reads& timer);
  void add_stopwatches(const std::map<PlaceId, std::vector<Stretch>>& from_previous);
  void add_early_reads(const Reads& ends);
  void add_with_parts(std::vector<Stretch> stretches, double weight);
  void add(std::vector<Stretch> stretches, double weight);
  [[nodiscard]] std::uint64_t signature_of(const Stretch& stretch) const;

  const TimerReads& reads_;
  const Symbols& symbols_;
  Table<OpId, std::uint64_t> work_hashes_;  // of all the work before each operation, summed
  std::deque<ClockRead> early_reads_;
  std::vector<StretchSeries> series_;
};

}  // namespace gaia::analysis
