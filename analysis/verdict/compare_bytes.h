// Compares what one copy carried in several runs.
#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "trace/bytes.h"
#include "trace/records.h"

namespace gaia::analysis {

// Runs alternate between two poisons, so that variation and a dependence on the poison can be told
// apart. The first is a NaN in every floating-point type and -1 in every signed one; the second is
// an ordinary number.
inline constexpr std::uint8_t kNanPoison = 0xff;
inline constexpr std::uint8_t kFinitePoison = 0x55;

struct CopiedBytes {
  trace::Bytes bytes;  // as many in each run
  std::uint8_t poison = 0;
  std::function<bool(trace::Address)> is_allocated;
};

trace::Difference compare_bytes(std::span<const CopiedBytes> runs);

// Whether runs with the same poison all agree on `value_of`.
bool is_stable_by_poison(const auto& runs, auto&& value_of) {
  for (std::size_t i = 1; i < runs.size(); ++i) {
    for (std::size_t earlier = 0; earlier < i; ++earlier) {
      if (runs[i].poison == runs[earlier].poison && value_of(runs[i]) != value_of(runs[earlier])) {
        return false;
      }
    }
  }
  return true;
}

}  // namespace gaia::analysis
