// Which work escapes a benchmark's windows, and how.
#pragma once

#include <map>
#include <span>
#include <vector>

#include "cli/render/timeline.h"

namespace gaia::drawing {

// For the window's own work.
Standing standing_in(const Process& process, const Window& window, OpId op);

struct Stray {
  const Process* process = nullptr;
  OpId op = kNoOp;
  Rule rule{};
};

// Work that is submitted outside the marks, from a line that a finding points at.
class Strays {
 public:
  Strays(const JudgedRun& judged, const Symbols& symbols, std::size_t benchmark);

  [[nodiscard]] std::span<const Stray> of(std::size_t window) const;

 private:
  void collect(const Finding& finding, const Process& process, const Benchmark& benchmark,
               const Symbols& symbols);

  std::map<std::size_t, std::vector<Stray>> by_window_;
};

}  // namespace gaia::drawing
