// Encoded bytes, and the error for those that cannot be read.
#pragma once

#include <cstdint>
#include <span>
#include <stdexcept>

namespace gaia::trace {

using Bytes = std::span<const std::uint8_t>;

class FormatError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace gaia::trace
