#pragma once

#include <unistd.h>

#include <cerrno>
#include <utility>

#include "cli/os/errors.h"

namespace gaia::cli {

// Owns a file descriptor.
class Descriptor {
 public:
  Descriptor() = default;
  // Takes the result of a system call, and throws if that failed.
  Descriptor(int result, const char* call) : value_(result) {
    if (result < 0) throw Failure(call, errno);
  }
  Descriptor(Descriptor&& other) noexcept : value_(std::exchange(other.value_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(value_, other.value_);
    return *this;
  }
  ~Descriptor() {
    if (value_ >= 0) close(value_);
  }

  // Negative where it holds none, which poll passes over.
  [[nodiscard]] int get() const { return value_; }

 private:
  int value_ = -1;
};

}  // namespace gaia::cli
