#pragma once

#include <iterator>
#include <type_traits>

namespace gaia::analysis {

void append(auto& to, auto from) {
  if constexpr (std::is_same_v<decltype(&to), decltype(&from)>) {
    if (to.empty()) return to.swap(from);
  }
  to.insert(to.end(), std::make_move_iterator(from.begin()), std::make_move_iterator(from.end()));
}

}  // namespace gaia::analysis
