#pragma once

#include <cstddef>
#include <string>

#include "cli/record/provenance.h"

namespace gaia::cli {

inline constexpr std::size_t kLongestName = std::size_t{16} << 10;

// Reports repeat a name, and one of any length costs a compressed trace next to nothing. Names that
// differ still differ once they are cut.
inline void cut_if_too_long(std::string& name) {
  if (name.size() <= kLongestName) return;
  const std::string ending = "..." + sha256_of_text(name).substr(0, 16);
  name.resize(kLongestName - ending.size());
  name += ending;
  name.shrink_to_fit();
}

}  // namespace gaia::cli
