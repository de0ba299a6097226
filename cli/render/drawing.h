// From one window to its lanes, bars and arrows.
#pragma once

#include <span>

#include "cli/render/call_table.h"
#include "cli/render/standing.h"

namespace gaia::drawing {

Timeline draw_timeline(const Process& process, const Symbols& symbols, const Window& window,
                       std::span<const Stray> strays, Timeline::Basis basis, CallTable& calls);

}  // namespace gaia::drawing
