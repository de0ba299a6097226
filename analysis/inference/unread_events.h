// Events that are recorded round work which nothing else times, and whose time is never asked for.
// That is what a patched elapsed-time function leaves behind.
#pragma once

#include <optional>
#include <span>

#include "analysis/inference/windows.h"

namespace gaia::analysis {

struct UnreadEvents {
  const Process* process = nullptr;
  Origin start;
  bool by_known_harness = false;  // the same two lines make marks that are read at other times
};

std::optional<UnreadEvents> find_unread_events(const Run& run, const Symbols& symbols,
                                               std::span<const Benchmark> benchmarks);

}  // namespace gaia::analysis
