// From one window to its lanes, bars and arrows.
#pragma once

#include <span>

#include "analysis/timeline/call_table.h"
#include "analysis/timeline/standing.h"

namespace gaia::analysis {

Timeline draw_timeline(const Process& process, const Symbols& symbols, const Window& window,
                       std::span<const Stray> strays, Timeline::Basis basis, CallTable& calls);

}  // namespace gaia::analysis
