#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace gaia::cli {

// Text from a traced program, made harmless: control characters, direction overrides and bytes
// that are not UTF-8 are shown as escapes.
std::string printable(std::string_view text);

// Cut between two characters, or `printable` would show the piece as escapes.
std::string_view beginning_of(std::string_view text, std::size_t most_bytes);

std::size_t columns_of(std::string_view text);
std::string padded(std::string text, std::size_t columns);

// Breaks at spaces. Every line gets the indent, and ends in a newline.
std::string wrapped(std::string_view text, std::string_view indent);

// One line on stderr that says what is going on, if that is a terminal. It leaves nothing behind.
class Progress {
 public:
  Progress() = default;
  ~Progress() { show(""); }
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  void show(std::string_view text);

 private:
  bool is_shown_ = false;
};

enum class Style : std::uint8_t { red = 31, green = 32, yellow = 33, bold = 1, faint = 2 };

class Painter {
 public:
  Painter() = default;
  // Colour only on a terminal, and never under NO_COLOR.
  explicit Painter(int descriptor);

  [[nodiscard]] std::string operator()(Style style, std::string_view text) const;

 private:
  bool coloured_ = false;
};

}  // namespace gaia::cli
