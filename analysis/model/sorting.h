#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>

namespace gaia::analysis {

// A stable sort that takes neither time nor memory for what is in order already, as most is.
template <class Key = std::identity>
void keep_sorted(auto&& items, Key key = {}) {
  if (!std::ranges::is_sorted(items, {}, key)) std::ranges::stable_sort(items, {}, key);
}

// A binary search that works outwards from its last answer. Most searches move along a table in
// small steps, and would otherwise cost more as the table grows.
class NearSearch {
 public:
  // Gives the index.
  std::size_t lower_bound(const auto& items, auto wanted, auto key) const {
    const auto is_less = [&](std::size_t i) { return std::invoke(key, items.begin()[i]) < wanted; };
    std::size_t low = std::min(last_, items.size());
    std::size_t high = low;
    for (std::size_t step = 1; low > 0 && !is_less(low - 1); step *= 2) {
      high = low - 1;
      low -= std::min(step, low);
    }
    for (std::size_t step = 1; high < items.size() && is_less(high); step *= 2) {
      low = high + 1;
      high = std::min(high + step, items.size());
    }
    const auto first = items.begin();
    return last_ = static_cast<std::size_t>(
               std::ranges::lower_bound(first + low, first + high, wanted, {}, key) - first);
  }

 private:
  mutable std::size_t last_ = 0;
};

}  // namespace gaia::analysis
