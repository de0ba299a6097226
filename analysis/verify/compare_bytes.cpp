#include "analysis/verify/compare_bytes.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <vector>

namespace gaia::analysis {
namespace {

using Runs = std::span<const CopiedBytes>;
using Holes = std::vector<bool>;  // the bytes that were never written

constexpr std::size_t kLargestStruct = 256;
constexpr std::size_t kWord = 4;

// Bytes past the end read as zero.
template <class T>
T word_at(trace::Bytes bytes, std::size_t offset) {
  T word = 0;
  std::memcpy(&word, &bytes[offset], std::min(sizeof word, bytes.size() - offset));
  return word;
}

// Between about 1e-19 and 1e19. Counts, indices and the halves of doubles mostly are not.
bool looks_like_float(std::uint32_t word) {
  const std::uint32_t exponent = word >> 23 & 0xff;
  return exponent >= 64 && exponent <= 190;
}

// As a float, as the upper half of a double, or as two 16-bit floats.
bool is_nan(std::uint32_t word) { return (word & 0x7fff'ffff) > 0x7f80'0000; }

Holes find_holes(Runs runs) {
  const std::size_t size = runs.front().bytes.size();
  Holes holes(size);
  std::size_t unstable = 0;
  for (std::size_t at = 0; at < size; ++at) {
    holes[at] = std::ranges::all_of(
        runs, [&](const CopiedBytes& run) { return run.bytes[at] == run.poison; });
    if (!holes[at] &&
        !is_stable_by_poison(runs, [&](const CopiedBytes& run) { return run.bytes[at]; }))
      ++unstable;
  }
  // One varying byte in 2^24 matches three runs' poisons by chance, and then stands alone.
  std::vector<std::size_t> single;
  const std::size_t by_chance = unstable == 0 ? 0 : 4 + (unstable >> 20);
  for (std::size_t at = 0; at < size && single.size() <= by_chance; ++at) {
    if (holes[at] && (at == 0 || !holes[at - 1]) && (at + 1 == size || !holes[at + 1]))
      single.push_back(at);
  }
  if (single.size() <= by_chance) {
    for (const std::size_t at : single) holes[at] = false;
  }
  return holes;
}

// Padding follows a member, and brings the next, or the next struct, to a larger alignment than its
// own length.
bool can_be_padding(std::size_t begin, std::size_t end, std::size_t stride) {
  constexpr std::size_t kLargestAlignment = 8;
  const std::size_t alignment = std::bit_ceil(end - begin + 1);
  return begin > 0 && alignment <= kLargestAlignment && end % alignment == 0 &&
         stride % alignment == 0 && stride > alignment;
}

// Rows of floats that each lack one are no structs, unless as short as an aligned float3.
bool are_rows_of_floats(const Holes& holes, trace::Bytes bytes, std::size_t stride) {
  constexpr std::size_t kLargestVector = 16;
  if (stride <= kLargestVector || stride % kWord != 0) return false;
  std::vector<std::size_t> floats(stride / kWord);
  for (std::size_t at = 0; at < bytes.size(); at += kWord) {
    if (holes[at] != holes[at + kWord - 1]) return false;
    const auto word = word_at<std::uint32_t>(bytes, at);
    if (holes[at] || looks_like_float(word)) {
      ++floats[at % stride / kWord];
    } else if (word != 0) {
      return false;
    }
  }
  return std::ranges::count(floats, 0) == 0;
}

bool is_padding(const Holes& holes, trace::Bytes bytes) {
  for (std::size_t stride = 2; stride <= std::min(kLargestStruct, holes.size()); ++stride) {
    const auto second = holes.begin() + static_cast<std::ptrdiff_t>(stride);
    if (holes.size() % stride != 0 || !std::equal(second, holes.end(), holes.begin())) continue;
    for (auto hole = std::find(holes.begin(), second, true); hole != second;) {
      const auto end = std::find(hole, second, false);
      if (!can_be_padding(hole - holes.begin(), end - holes.begin(), stride)) return false;
      hole = std::find(end, second, true);
    }
    return !are_rows_of_floats(holes, bytes, stride);
  }
  return false;
}

bool holds_address(Runs runs, std::size_t offset) {
  // Where Linux puts a program's image, heap, mappings and stack.
  constexpr trace::Address kLowestMapped = 0x5500'0000'0000;
  constexpr trace::Address kHighestMapped = 0x7fff'ffff'ffff;
  return offset + sizeof(trace::Address) <= runs.front().bytes.size() &&
         std::ranges::all_of(runs, [&](const CopiedBytes& run) {
           const auto word = word_at<trace::Address>(run.bytes, offset);
           return (word >= kLowestMapped && word <= kHighestMapped) || run.is_allocated(word);
         });
}

void compare_words(Runs runs, const Holes& holes, trace::Difference& difference) {
  const std::size_t size = holes.size();
  std::size_t unstable = 0;
  std::size_t floats = 0;
  bool has_poisoned_nan = false;
  for (std::size_t at = 0; at < size; at += kWord) {
    std::uint32_t written = 0;
    for (std::size_t i = 0; i < kWord && at + i < size; ++i)
      written |= holes[at + i] ? 0 : 0xffU << (8 * i);
    const auto value_of = [&](const CopiedBytes& run) {
      return word_at<std::uint32_t>(run.bytes, at) & written;
    };
    const auto is_as_first = [&](const CopiedBytes& run) {
      return value_of(run) == value_of(runs.front());
    };
    if (std::ranges::all_of(runs, is_as_first)) continue;
    if (const std::size_t wide = at & ~std::size_t{7}; holds_address(runs, wide)) {
      ++difference.addresses;
      at = wide + kWord;
      continue;
    }
    // Where the inputs vary too, only a NaN still shows the poison.
    const bool is_poisoned_nan = std::ranges::all_of(runs, [&](const CopiedBytes& run) {
      return is_nan(value_of(run)) == (run.poison == kNanPoison) &&
             (run.poison != kNanPoison || is_as_first(run));
    });
    if (difference.varying_words++ == 0 || (is_poisoned_nan && !has_poisoned_nan)) {
      difference.varying_offset = at;
      difference.values.clear();
      for (const CopiedBytes& run : runs) difference.values.push_back(value_of(run));
    }
    has_poisoned_nan = has_poisoned_nan || is_poisoned_nan;
    unstable += is_stable_by_poison(runs, value_of) ? 0 : 1;
    floats += looks_like_float(value_of(runs.front())) || is_nan(value_of(runs.front())) ? 1 : 0;
  }
  difference.follows_poison = difference.varying_words > 0 && (unstable == 0 || has_poisoned_nan);
  difference.are_floats = 10 * floats > 9 * difference.varying_words;
}

}  // namespace

trace::Difference compare_bytes(Runs runs) {
  trace::Difference difference;
  const Holes holes = find_holes(runs);
  difference.unwritten_bytes = std::count(holes.begin(), holes.end(), true);
  if (difference.unwritten_bytes > 0) {
    difference.unwritten_offset = std::find(holes.begin(), holes.end(), true) - holes.begin();
    difference.is_padding = is_padding(holes, runs.front().bytes);
  }
  compare_words(runs, holes, difference);
  return difference;
}

}  // namespace gaia::analysis
