// Telling unwritten memory, padding, addresses and variation apart in the bytes of one copy.
#include "analysis/verdict/compare_bytes.h"

#include <cstring>
#include <map>
#include <random>

#include "tests/support/catch.h"

namespace gaia::test {
namespace {

using analysis::kFinitePoison;
using analysis::kNanPoison;
using trace::Difference;

constexpr trace::Address kDeviceMemory = 0x2'0000'0000;
constexpr trace::Address kDeviceBytes = 1 << 20;

// One run's buffer, which starts as its poison.
struct Buffer {
  std::vector<std::uint8_t> bytes;
  int run;

  template <class T>
  void set(std::size_t index, T value) {
    REQUIRE((index + 1) * sizeof value <= bytes.size());
    std::memcpy(&bytes[index * sizeof value], &value, sizeof value);
  }
  template <class T>
  [[nodiscard]] T get(std::size_t index) const {
    T value{};
    std::memcpy(&value, &bytes.at(index * sizeof value), sizeof value);
    return value;
  }
};

Difference compare(std::size_t size, const std::function<void(Buffer&)>& kernel, int runs = 4) {
  std::vector<Buffer> buffers;
  buffers.reserve(runs);
  std::vector<analysis::CopiedBytes> copies;
  for (int run = 0; run < runs; ++run) {
    const std::uint8_t poison = run % 2 == 0 ? kNanPoison : kFinitePoison;
    buffers.push_back({std::vector(size, poison), run});
    kernel(buffers.back());
    copies.push_back({buffers.back().bytes, poison, [](trace::Address address) {
                        return address - kDeviceMemory < kDeviceBytes;
                      }});
  }
  return analysis::compare_bytes(copies);
}

// A letter for each member, and a dot for each byte that is not written: "c...i".
Difference compare_rows(const std::string& layout, std::size_t rows) {
  const std::map<char, std::size_t> sizes{{'.', 1}, {'c', 1}, {'s', 2},
                                          {'i', 4}, {'f', 4}, {'d', 8}};
  std::size_t stride = 0;
  for (const char member : layout) stride += sizes.at(member);
  return compare(stride * rows, [&](Buffer& buffer) {
    std::size_t at = 0;
    for (std::size_t row = 0; row < rows; ++row) {
      for (const char member : layout) {
        if (member == 'c') buffer.set<std::uint8_t>(at, 'a');
        if (member == 's') buffer.set<std::int16_t>(at / 2, 300);
        if (member == 'i') buffer.set(at / 4, static_cast<int>(row) + 1);
        if (member == 'f') buffer.set(at / 4, static_cast<float>(row) + 0.5F);
        // Each half of this one looks like a float.
        if (member == 'd') buffer.set(at / 8, 0x3ff8'0000'4049'0fdbULL);
        at += sizes.at(member);
      }
    }
  });
}

std::string padded(const std::string& members, std::size_t bytes) {
  return members + std::string(bytes, '.');
}

TEST_CASE("the padding of a struct is known as such, alone or in an array", "[compare]") {
  const std::string layout = GENERATE(
      as<std::string>(), "c.s", "sc.", "c...i", "ic...", "s..f", "c.si", "i....d", "df....",
      "c.......d", "dc.......", "c...ic.......d", "ddf....", "dddddf....", "fff....", "fffff....",
      "fffffff....", padded("ffffi", 12), padded("fffff", 12), padded("ffffd", 8),
      padded("c", 15) + "ffff", padded("ffffffffi", 12), padded(std::string(30, 'd') + 'i', 4));
  const std::size_t rows = GENERATE(1, 2, 33);
  CAPTURE(layout, rows);
  const Difference difference = compare_rows(layout, rows);
  CHECK(difference.is_padding);
  CHECK(difference.unwritten_bytes == rows * std::ranges::count(layout, '.'));
  CHECK(difference.varying_words == 0);
}

TEST_CASE("unwritten columns and strides are no padding", "[compare]") {
  const std::string layout =
      GENERATE(as<std::string>(), "f....", "....f", "....iii", "d........", "s..", "c.", "ff....",
               "ff........", padded("ffff", 16), padded(std::string(15, 'f'), 4),
               padded(std::string(63, 'f'), 4), padded(std::string(15, 'd'), 8),
               padded(std::string(127, 'i'), 4));
  const std::size_t rows = GENERATE(1, 32);
  CAPTURE(layout, rows);
  const Difference difference = compare_rows(layout, rows);
  CHECK_FALSE(difference.is_padding);
  CHECK(difference.unwritten_bytes == rows * std::ranges::count(layout, '.'));
}

TEST_CASE("an unwritten tail is found at any size, with its offset", "[compare]") {
  const auto [size, written] = GENERATE(table<std::size_t, std::size_t>(
      {{1, 0}, {3, 2}, {7, 0}, {1001, 1000}, {1024, 1023}, {4096, 4092}, {4096, 2048}}));
  const std::size_t count = written;
  const Difference difference =
      compare(size, [&](Buffer& buffer) { std::fill_n(buffer.bytes.begin(), count, 7); });
  CAPTURE(count);
  CHECK(difference.unwritten_bytes == size - written);
  CHECK(difference.unwritten_offset == written);
  CHECK_FALSE(difference.is_padding);
  CHECK(difference.varying_words == 0);
}

TEST_CASE("padding does not hide a struct that was never written", "[compare]") {
  const Difference difference = compare(64 * 16, [](Buffer& buffer) {
    for (std::size_t i = 0; i < 63; ++i) {
      buffer.set(2 * i, 1.5);
      buffer.set(4 * i + 2, 3);
    }
  });
  CHECK(difference.unwritten_bytes == 63 * 4 + 16);
  CHECK_FALSE(difference.is_padding);
}

TEST_CASE("a byte of padding beside an address is not taken for chance", "[compare]") {
  const Difference difference = compare(16, [](Buffer& buffer) {
    buffer.set(0, kDeviceMemory + 256 * buffer.run);
    buffer.set<char>(8, 'a');
    buffer.set<std::int16_t>(5, 300);
    buffer.set(3, 7);
  });
  CHECK(difference.is_padding);
  CHECK(difference.addresses == 1);
  CHECK(difference.varying_words == 0);
}

TEST_CASE("a result that equals one poison in every run is written", "[compare]") {
  const std::uint8_t value = GENERATE(kNanPoison, kFinitePoison);
  const Difference difference =
      compare(64, [&](Buffer& buffer) { std::ranges::fill(buffer.bytes, value); });
  CHECK(difference.unwritten_bytes == 0);
  CHECK(difference.varying_words == 0);
}

TEST_CASE("addresses may move between runs", "[compare]") {
  const trace::Address base =
      GENERATE(as<trace::Address>(), kDeviceMemory, 0x5612'3456'7001, 0x7ffc'0000'0008);
  const Difference difference = compare(32, [&](Buffer& buffer) {
    for (std::size_t i = 0; i < 3; ++i) buffer.set(i, base + 4096 * buffer.run + i);
    buffer.set(3, 1.5);
  });
  CHECK(difference.addresses == 3);
  CHECK(difference.varying_words == 0);
}

TEST_CASE("counts that race are no addresses, even where a pair has the size of one", "[compare]") {
  const int typical = GENERATE(100, 0x6000);
  const Difference difference = compare(64, [&](Buffer& buffer) {
    for (std::size_t i = 0; i < 16; ++i) buffer.set(i, typical - buffer.run);
  });
  CHECK(difference.addresses == 0);
  CHECK(difference.varying_words == 16);
  CHECK_FALSE(difference.are_floats);
}

TEST_CASE("a last bit that varies is reported with its offset and values", "[compare]") {
  constexpr std::uint32_t kOne = 0x3f80'0000;
  const Difference difference = compare(32, [](Buffer& buffer) {
    for (std::size_t i = 0; i < 8; ++i) buffer.set(i, kOne + (i == 5 && buffer.run == 2 ? 1 : 0));
  });
  CHECK(difference.varying_words == 1);
  CHECK(difference.varying_offset == 20);
  CHECK(difference.values == std::vector<std::uint32_t>{kOne, kOne, kOne + 1, kOne});
  CHECK(difference.are_floats);
  CHECK_FALSE(difference.follows_poison);
}

TEST_CASE("the last byte is compared at any size", "[compare]") {
  const std::size_t size = GENERATE(range<std::size_t>(1, 18));
  const Difference difference = compare(size, [](Buffer& buffer) {
    std::ranges::fill(buffer.bytes, 0);
    buffer.bytes.back() = static_cast<std::uint8_t>(buffer.run);
  });
  CAPTURE(size);
  CHECK(difference.varying_words == 1);
  CHECK(difference.varying_offset == (size - 1) / 4 * 4);
}

TEST_CASE("a sum into memory that was never cleared follows the poison", "[compare]") {
  const Difference difference = compare(16, [](Buffer& buffer) {
    for (std::size_t i = 0; i < 4; ++i) buffer.set(i, buffer.get<int>(i) + 0x0102'0304);
  });
  CHECK(difference.follows_poison);
  CHECK(difference.unwritten_bytes == 0);
}

TEST_CASE("a NaN shows the poison where the inputs vary too", "[compare]") {
  const Difference difference = compare(16, [](Buffer& buffer) {
    const bool reads_nan = buffer.get<int>(2) == -1;
    for (std::size_t i = 0; i < 4; ++i) buffer.set(i, 1.5F + static_cast<float>(buffer.run));
    if (reads_nan) buffer.set(2, 0x7fff'ffff);
  });
  CHECK(difference.follows_poison);
  CHECK(difference.varying_offset == 8);
}

TEST_CASE("a table whose empty slots move between runs does not follow the poison", "[compare]") {
  constexpr std::size_t kSlots = 8192;
  std::mt19937 random(1);
  const auto fill_table = [&](Buffer& buffer) {
    std::vector<int> slots(kSlots);
    for (int& slot : slots) slot = random() % 2 == 0 ? -1 : static_cast<int>(random() % 64);
    std::memcpy(buffer.bytes.data(), slots.data(), buffer.bytes.size());
  };
  const Difference difference = compare(kSlots * sizeof(int), fill_table, 10);
  CHECK(difference.varying_words > kSlots / 2);
  CHECK_FALSE(difference.follows_poison);
}

TEST_CASE("among bytes that vary, one may match the poisons by chance but not a word",
          "[compare]") {
  const std::size_t matching = GENERATE(1, 4);
  const Difference difference = compare(1024, [&](Buffer& buffer) {
    const auto hole = buffer.bytes.begin() + 100;
    std::fill(buffer.bytes.begin(), hole, buffer.run);
    std::fill(hole + static_cast<std::ptrdiff_t>(matching), buffer.bytes.end(), buffer.run);
  });
  CHECK(difference.unwritten_bytes == (matching == 1 ? 0 : 4));
  CHECK_FALSE(difference.follows_poison);
}

}  // namespace
}  // namespace gaia::test
