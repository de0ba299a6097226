#include "cli/os/terminal.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstdlib>

namespace gaia::cli {
namespace {

constexpr std::size_t kWidth = 100;

bool is_continuation(char byte) { return (static_cast<unsigned char>(byte) & 0xc0) == 0x80; }

// The length of the harmless character that the text starts with, or 0.
std::size_t harmless_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  if (lead < 0x80) return lead >= 0x20 && lead != 0x7f ? 1 : 0;
  const auto length = static_cast<std::size_t>(std::countl_one(lead));
  if (length < 2 || length > 4 || length > text.size()) return 0;
  std::uint32_t point = lead & (0x7fU >> length);
  for (const char byte : text.substr(1, length - 1)) {
    if (!is_continuation(byte)) return 0;
    point = point << 6 | (static_cast<unsigned char>(byte) & 0x3fU);
  }
  const bool overlong = (length == 3 && point < 0x800) || (length == 4 && point < 0x10000);
  const bool invalid = overlong || point > 0x10ffff || (point >= 0xd800 && point <= 0xdfff);
  const bool moves_text =
      (point >= 0x2028 && point <= 0x202e) || (point >= 0x2066 && point <= 0x2069);
  return point < 0xa0 || invalid || moves_text ? 0 : length;
}

bool is_terminal(int descriptor) {
  const char* const terminal = std::getenv("TERM");
  return isatty(descriptor) != 0 && (terminal == nullptr || std::string_view(terminal) != "dumb");
}

}  // namespace

std::string printable(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    const std::size_t length = harmless_length(text);
    shown += length > 0 ? std::string(text.substr(0, length))
                        : fmt::format("\\x{:02x}", static_cast<unsigned char>(text.front()));
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return shown;
}

std::string_view beginning_of(std::string_view text, std::size_t most_bytes) {
  std::size_t length = std::min(text.size(), most_bytes);
  while (length > 0 && length < text.size() && is_continuation(text[length])) --length;
  return text.substr(0, length);
}

std::size_t columns_of(std::string_view text) {
  return text.size() - static_cast<std::size_t>(std::ranges::count_if(text, is_continuation));
}

std::string padded(std::string text, std::size_t columns) {
  text.append(columns - std::min(columns, columns_of(text)), ' ');
  return text;
}

std::string wrapped(std::string_view text, std::string_view indent) {
  std::string lines;
  std::string line(indent);
  while (!text.empty()) {
    const std::string_view word = text.substr(0, text.find(' '));
    text.remove_prefix(std::min(word.size() + 1, text.size()));
    const bool is_first = line.size() == indent.size();
    if (!is_first && columns_of(line) + 1 + columns_of(word) > kWidth) {
      lines += line + '\n';
      line = indent;
    } else if (!is_first) {
      line += ' ';
    }
    line += word;
  }
  return lines + line + '\n';
}

void Progress::show(std::string_view text) {
  // A line that wrapped could not be taken back.
  constexpr std::size_t kLongest = 72;
  if (!is_terminal(STDERR_FILENO) || (text.empty() && !is_shown_)) return;
  std::fprintf(stderr, "\r\x1b[K%s", printable(text.substr(0, kLongest)).c_str());
  is_shown_ = !text.empty();
}

Painter::Painter(int descriptor) {
  const char* const no_color = std::getenv("NO_COLOR");
  coloured_ = is_terminal(descriptor) && (no_color == nullptr || *no_color == 0);
}

std::string Painter::operator()(Style style, std::string_view text) const {
  return coloured_ ? fmt::format("\x1b[{}m{}\x1b[0m", static_cast<int>(style), text)
                   : std::string(text);
}

}  // namespace gaia::cli
