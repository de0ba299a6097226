// A trace lists its processes as they first used CUDA, which is a race between those that start
// together. Their ids tell in which order they were created, and that is the same in each run.
#pragma once

#include <cstdint>

#include "analysis/model/model.h"
#include "analysis/model/sorting.h"

namespace gaia::analysis {

// `items` are in the trace's order, and `process_of` gives the Process of each.
void sort_by_creation(auto& items, auto process_of) {
  if (items.empty()) return;
  // Ids start again from the bottom at 32768 or more, so a much smaller one is a later one.
  constexpr std::uint32_t kMostOvertaken = 16384;
  const std::uint32_t earliest = process_of(items.front())->identity.pid - kMostOvertaken;
  keep_sorted(items, [&](const auto& item) { return process_of(item)->identity.pid - earliest; });
}

}  // namespace gaia::analysis
