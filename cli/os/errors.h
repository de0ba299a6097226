#pragma once

#include <stdexcept>
#include <string>
#include <system_error>

namespace gaia::cli {

inline constexpr int kExitFailure = 2;

// Wrong usage, or a failure of the tool. The message is for the user.
class Failure : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;

  Failure(const std::string& what, int error)
      : std::runtime_error(what + ": " + std::generic_category().message(error)) {}
};

}  // namespace gaia::cli
