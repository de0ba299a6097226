// The phrases that findings are made of.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "analysis/code_roles.h"
#include "analysis/model.h"
#include "analysis/report.h"

namespace gaia::analysis {

// "1 kernel", "8 kernels"
std::string counted(std::size_t count, std::string_view singular, std::string_view plural = {});
// "1.3 µs", "60.2 ms"
std::string duration_text(double microseconds);
std::string size_text(std::uint64_t bytes);
// "CUDA_ERROR_INVALID_VALUE (1)"
std::string result_text(std::uint32_t result);
// "bench.py:41", or "bench+0x1a2b" without a source line
std::string location_text(const SourceStack& stack);

class Wording {
 public:
  Wording(const Symbols& symbols, const Process& process) : symbols_(symbols), process_(process) {}

  [[nodiscard]] SourceStack stack(std::span<const trace::Frame> frames) const;
  [[nodiscard]] Site site(const Origin& origin, std::string description,
                          trace::TextId kernel = {}) const;
  // Where the work was submitted: "launches conv2d on stream 3 (priority -1, non-blocking)".
  [[nodiscard]] Site work_site(OpId op) const;

  [[nodiscard]] std::string kernel(trace::TextId name) const;
  [[nodiscard]] std::string stream(StreamId id) const;
  [[nodiscard]] std::string lane(StreamId id) const;
  // "8 kernels", "4 kernels and 4 copies"
  [[nodiscard]] std::string work(std::span<const OpId> ops) const;

 private:
  const Symbols& symbols_;
  const Process& process_;
};

}  // namespace gaia::analysis
