#include "analysis/clock_windows.h"

namespace gaia::analysis {
std::vector<Window> find_clock_windows(const Process&, const Symbols&, std::span<const Window>) {
  return {};
}
}  // namespace gaia::analysis
