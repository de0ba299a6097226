#pragma once

#include <unistd.h>

#include <array>
#include <cerrno>
#include <optional>
#include <string>

namespace gaia::cli {

// Lines from a descriptor that is being polled.
class LineReader {
 public:
  explicit LineReader(int descriptor) : descriptor_(descriptor) {}

  [[nodiscard]] int descriptor() const { return descriptor_; }
  [[nodiscard]] bool is_exhausted() const { return has_ended_ && buffer_.empty(); }

  // Call it when the descriptor is ready.
  void fill() {
    std::array<char, 65536> block{};
    const ssize_t got = read(descriptor_, block.data(), block.size());
    if (got > 0) buffer_.append(block.data(), static_cast<std::size_t>(got));
    has_ended_ = got == 0 || (got < 0 && errno != EINTR && errno != EAGAIN);
  }

  // The next whole line. The last needs no line end.
  std::optional<std::string> take() {
    const std::size_t end = buffer_.find('\n');
    if (buffer_.empty() || (end == std::string::npos && !has_ended_)) return std::nullopt;
    std::string line = buffer_.substr(0, end);
    buffer_.erase(0, line.size() + 1);
    return line;
  }

 private:
  int descriptor_;
  std::string buffer_;
  bool has_ended_ = false;
};

}  // namespace gaia::cli
