// Mutates a stream of records so that it stays one. Most of libFuzzer's own mutations shift bytes,
// after which the reader refuses the stream and the analysis never sees it.
#include <algorithm>
#include <random>
#include <string>
#include <vector>

#include "tests/fuzz/target.h"

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t room);

namespace {

struct Record {
  std::size_t begin = 0;
  std::size_t content = 0;
  std::size_t end = 0;
};

// A record is its tag and its length, in seven bits a byte, and then its content.
std::vector<Record> find_records(std::string_view stream) {
  std::size_t at = 0;
  const auto number = [&] {
    std::size_t value = 0;
    for (int shift = 0; at < stream.size() && shift < 32; shift += 7) {
      const auto byte = static_cast<std::uint8_t>(stream[at++]);
      value |= std::size_t{byte & 0x7fU} << shift;
      if (byte < 0x80) break;
    }
    return value;
  };
  std::vector<Record> records;
  while (at < stream.size()) {
    const std::size_t begin = at;
    number();
    const std::size_t length = number();
    if (length > stream.size() - at) break;
    records.push_back({begin, at, at + length});
    at += length;
  }
  return records;
}

enum class Change : std::uint8_t { any, remove, repeat, nudge, content };

}  // namespace

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size,
                                               std::size_t room, unsigned seed) {
  std::minstd_rand random(seed);
  std::string stream(gaia::fuzz::text_of(data, size));
  const std::vector<Record> records = find_records(stream);
  const auto change = static_cast<Change>(random() % 5);
  if (records.empty() || change == Change::any) return LLVMFuzzerMutate(data, size, room);

  const std::size_t index = random() % records.size();
  const Record& first = records[index];
  const std::size_t length = first.end - first.content;
  if (length > 0 && change == Change::nudge) {
    // Keeps the bit that ends a number, and so the fields that follow.
    data[first.content + random() % length] ^= static_cast<std::uint8_t>(1U << random() % 7);
    return size;
  }
  if (length > 0 && change == Change::content) {
    LLVMFuzzerMutate(data + first.content, length, length);
    return size;
  }
  const std::size_t count = std::size_t{1} << random() % 6;
  const std::size_t bytes = records[std::min(index + count, records.size()) - 1].end - first.begin;
  if (change == Change::remove) {
    stream.erase(first.begin, bytes);
  } else if (size + bytes <= room) {
    stream.insert(records[random() % records.size()].begin, stream.substr(first.begin, bytes));
  }
  std::ranges::copy(stream, data);
  return stream.size();
}
