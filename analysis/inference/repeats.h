// How many calls one window may hold, so that the program would divide its time by that.
#pragma once

#include <map>
#include <span>
#include <vector>

#include "analysis/model/model.h"

namespace gaia::analysis {

// By kernel, or by the size of a copy.
using WorkCounts = std::map<std::pair<trace::TextId, std::uint64_t>, std::size_t>;

WorkCounts count_work(const Process& process, std::span<const OpId> work);

// Ascending, from 1.
std::vector<double> repeat_counts(const WorkCounts& counts);

}  // namespace gaia::analysis
