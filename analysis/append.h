#pragma once

#include <algorithm>
#include <iterator>

namespace gaia::analysis {

void append(auto& to, auto from) { std::ranges::move(from, std::back_inserter(to)); }

}  // namespace gaia::analysis
