// What the host does inside an event window besides launching: computing, sleeping, allocating.
// Behind a backlog the events do not see it.
#pragma once

#include <span>

#include "analysis/inference/windows.h"

namespace gaia::analysis {

// A pause between two submissions that is shorter than this is an ordinary launch's cost. A
// library's wrapper round a Triton kernel takes up to 130 µs, and longer on a core that has just
// woken.
inline constexpr double kLongestWarmLaunchUs = 200;
inline constexpr double kLongestColdLaunchUs = 500;

// Of one call. `behind_backlog` are windows of one call each, and `back_to_back` windows of `calls`
// calls on a warm core, if there are any.
double hidden_host_work_us(const Process& process, std::span<const Window> behind_backlog,
                           std::span<const Window> back_to_back, std::size_t calls);

}  // namespace gaia::analysis
