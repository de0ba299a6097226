#pragma once

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <string>

#include "cli/descriptor.h"

namespace gaia::cli {

// A pipe whose content goes on to one of this process's own descriptors, and is also kept.
class OutputTee {
 public:
  explicit OutputTee(int destination) : destination_(destination) {
    std::array ends{-1, -1};
    const int result = pipe2(ends.data(), O_CLOEXEC);
    reading_ = Descriptor(result < 0 ? result : ends[0], "pipe");
    writing_ = Descriptor(ends[1], "pipe");
    fcntl(reading_.get(), F_SETFL, O_NONBLOCK);
  }

  [[nodiscard]] int reading_end() const { return reading_.get(); }
  [[nodiscard]] int writing_end() const { return writing_.get(); }
  [[nodiscard]] const std::string& kept() const { return kept_; }

  // Passes on one block. Gives false where none was waiting.
  bool pump() {
    std::array<char, 65536> block{};
    const ssize_t got = read(reading_.get(), block.data(), block.size());
    if (got <= 0) return false;
    std::string_view rest(block.data(), static_cast<std::size_t>(got));
    // Results come last, so a flood loses its beginning.
    if (kept_.size() > 2 * kMostKept) kept_.erase(0, kept_.find('\n', kMostKept));
    kept_ += rest;
    while (!rest.empty()) {
      pollfd room{destination_, POLLOUT, 0};
      poll(&room, 1, -1);
      const ssize_t written = write(destination_, rest.data(), rest.size());
      if (written < 0 && errno != EAGAIN && errno != EINTR) break;
      rest.remove_prefix(static_cast<std::size_t>(std::max<ssize_t>(written, 0)));
    }
    return true;
  }

 private:
  static constexpr std::size_t kMostKept = std::size_t{32} << 20;

  int destination_;
  Descriptor reading_;
  Descriptor writing_;
  std::string kept_;
};

}  // namespace gaia::cli
