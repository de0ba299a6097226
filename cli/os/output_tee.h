#pragma once

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdint>
#include <string>

#include "cli/os/descriptor.h"

namespace gaia::cli {

// A pipe whose content goes on to one of this process's own descriptors, and is also kept. It never
// blocks, so a reader that stalls holds up the program but not a timeout or a signal.
class OutputTee {
 public:
  explicit OutputTee(int destination) : destination_(destination) {
    std::array ends{-1, -1};
    const int result = pipe2(ends.data(), O_CLOEXEC);
    reading_ = Descriptor(result < 0 ? result : ends[0], "pipe");
    writing_ = Descriptor(ends[1], "pipe");
    fcntl(reading_.get(), F_SETFL, O_NONBLOCK);
  }

  [[nodiscard]] int writing_end() const { return writing_.get(); }
  [[nodiscard]] const std::string& kept() const { return kept_; }

  // What `pump` waits for.
  [[nodiscard]] pollfd interest() const {
    return unsent_ > 0 ? pollfd{destination_, POLLOUT, 0} : pollfd{reading_.get(), POLLIN, 0};
  }

  // Passes on up to one block. Gives false where none was waiting.
  bool pump() {
    if (unsent_ == 0 && !take_block()) return false;
    for (pollfd room = interest(); unsent_ > 0 && poll(&room, 1, 0) > 0;) {
      const ssize_t written = write(destination_, &kept_[kept_.size() - unsent_],
                                    std::min<std::size_t>(unsent_, PIPE_BUF));
      if (written < 0 && errno == EAGAIN) break;
      unsent_ -= written < 0 ? unsent_ : static_cast<std::size_t>(written);
    }
    return true;
  }

  [[nodiscard]] bool is_stalled() const { return unsent_ > 0; }
  void skip_block() { unsent_ = 0; }

  // From now on `pump` takes only what the pipe holds already: a child that is left running may
  // write for ever.
  void stop_at_present_end() {
    int waiting = 0;
    ioctl(reading_.get(), FIONREAD, &waiting);
    left_ = static_cast<std::size_t>(waiting);
  }

  // Leaves a process behind that passes on the rest, for as long as anyone can write to the pipe.
  // Without a reader, the next write would kill the writer.
  void relay_rest();

 private:
  static constexpr std::size_t kMostKept = std::size_t{32} << 20;

  bool take_block() {
    std::array<char, 65536> block{};
    const ssize_t got = read(reading_.get(), block.data(), std::min(block.size(), left_));
    if (got <= 0) return false;
    // Results come last, so a flood loses its beginning.
    if (kept_.size() > 2 * kMostKept) kept_.erase(0, kept_.find('\n', kMostKept));
    unsent_ = static_cast<std::size_t>(got);
    left_ -= unsent_;
    kept_.append(block.data(), unsent_);
    return true;
  }

  int destination_;
  Descriptor reading_;
  Descriptor writing_;
  std::string kept_;
  std::size_t unsent_ = 0;  // the end of `kept_`
  std::size_t left_ = SIZE_MAX;
};

}  // namespace gaia::cli
