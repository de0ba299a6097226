#include "analysis/verdict/compare_bytes.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <vector>

namespace gaia::analysis {
namespace {

using Runs = std::span<const CopiedBytes>;
using Holes = std::vector<bool>;  // the bytes that were never written

constexpr std::size_t kLargestStruct = 256;
// Up to here a row is more likely a struct of a few vectors or doubles than part of a matrix.
constexpr std::size_t kLargestVectorStruct = 48;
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
  Holes holes(runs.front().bytes.size());
  for (std::size_t at = 0; at < holes.size(); ++at) {
    holes[at] = std::ranges::all_of(
        runs, [&](const CopiedBytes& run) { return run.bytes[at] == run.poison; });
  }
  return holes;
}

// One varying byte in 2^24 matches three runs' poisons by chance, and then stands alone.
void drop_chance_matches(Runs runs, Holes& holes) {
  const std::size_t size = holes.size();
  std::size_t unstable = 0;
  for (std::size_t at = 0; at < size; ++at) {
    if (!is_stable_by_poison(runs, [&](const CopiedBytes& run) { return run.bytes[at]; }))
      ++unstable;
  }
  std::vector<std::size_t> single;
  const std::size_t by_chance = unstable == 0 ? 0 : 4 + (unstable >> 20);
  for (std::size_t at = 0; at < size && single.size() <= by_chance; ++at) {
    if (holes[at] && (at == 0 || !holes[at - 1]) && (at + 1 == size || !holes[at + 1]))
      single.push_back(at);
  }
  if (single.size() <= by_chance) {
    for (const std::size_t at : single) holes[at] = false;
  }
}

// Padding follows a member, and brings the next, or the next struct, to a larger alignment than its
// own length.
bool can_be_padding(std::size_t begin, std::size_t end, std::size_t stride) {
  const std::size_t largest_alignment = stride <= kLargestVectorStruct ? 16 : 8;
  const std::size_t alignment = std::bit_ceil(end - begin + 1);
  return begin > 0 && alignment <= largest_alignment && end % alignment == 0 &&
         stride % alignment == 0 && stride > alignment;
}

// Long rows of floats that each lack one are no structs.
bool are_rows_of_floats(const Holes& holes, trace::Bytes bytes, std::size_t stride) {
  if (stride <= kLargestVectorStruct || stride % kWord != 0) return false;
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
  // They move by multiples of this. A pair of counts in the same range does not.
  constexpr trace::Address kLeastShift = 16;
  if (offset + sizeof(trace::Address) > runs.front().bytes.size()) return false;
  const auto first = word_at<trace::Address>(runs.front().bytes, offset);
  return std::ranges::all_of(runs, [&](const CopiedBytes& run) {
    const auto word = word_at<trace::Address>(run.bytes, offset);
    return run.is_allocated(word) ||
           (word >= kLowestMapped && word <= kHighestMapped && (word - first) % kLeastShift == 0);
  });
}

void compare_words(Runs runs, const Holes& holes, trace::Difference& difference) {
  const std::size_t size = holes.size();
  std::size_t unstable = 0;
  std::size_t floats = 0;
  std::size_t poisoned_nans = 0;
  std::size_t erratic_nans = 0;  // of many, such as a table's -1s, some match the poison by chance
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
    if (difference.varying_words++ == 0 || (is_poisoned_nan && poisoned_nans == 0)) {
      difference.varying_offset = at;
      difference.values.clear();
      for (const CopiedBytes& run : runs) difference.values.push_back(value_of(run));
    }
    const auto holds_nan = [&](const CopiedBytes& run) { return is_nan(value_of(run)); };
    poisoned_nans += is_poisoned_nan ? 1 : 0;
    erratic_nans += is_stable_by_poison(runs, holds_nan) ? 0 : 1;
    unstable += is_stable_by_poison(runs, value_of) ? 0 : 1;
    floats += looks_like_float(value_of(runs.front())) || is_nan(value_of(runs.front())) ? 1 : 0;
  }
  difference.follows_poison =
      difference.varying_words > 0 && (unstable == 0 || poisoned_nans > erratic_nans);
  difference.are_floats = 10 * floats > 9 * difference.varying_words;
}

}  // namespace

trace::Difference compare_bytes(Runs runs) {
  trace::Difference difference;
  Holes holes = find_holes(runs);
  const auto first_hole = [&] { return std::find(holes.begin(), holes.end(), true); };
  const auto has_padding = [&] {
    return first_hole() != holes.end() && is_padding(holes, runs.front().bytes);
  };
  if (first_hole() != holes.end() && !has_padding()) drop_chance_matches(runs, holes);
  difference.unwritten_bytes = std::count(holes.begin(), holes.end(), true);
  if (difference.unwritten_bytes > 0) difference.unwritten_offset = first_hole() - holes.begin();
  difference.is_padding = has_padding();
  compare_words(runs, holes, difference);
  return difference;
}

}  // namespace gaia::analysis
