// Numbers and places, as reports spell them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "analysis/report/report.h"

namespace gaia::analysis {

// "1 kernel", "8 kernels"
std::string counted(std::size_t count, std::string_view singular, std::string_view plural = {});
// "1.3 µs", "60.2 ms"
std::string duration_text(double microseconds);
// "12.50 ms", as the program printed it
std::string figure_text(const trace::Figure& figure);
std::string size_text(std::uint64_t bytes);
// "CUDA_ERROR_INVALID_VALUE (1)"
std::string result_text(std::uint32_t result);
// "bench.py:41", or "bench+0x1a2b" without a source line
std::string location_text(const SourceStack& stack);
// Leaves out the empty parts.
std::string joined(std::vector<std::string> parts, std::string_view joint);
// Equal for two stacks that begin at the same line, and unlike for files that only share a name.
std::string line_key(const SourceStack& stack);

}  // namespace gaia::analysis
