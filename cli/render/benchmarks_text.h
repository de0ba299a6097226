// The text report's rows of benchmarks.
#pragma once

#include <set>
#include <span>
#include <string>
#include <vector>

#include "analysis/report/report.h"
#include "cli/os/terminal.h"

namespace gaia::cli {

inline constexpr std::size_t kLongestName = 72;

// Lists each benchmark at most once, and keeps count of those that it leaves out.
class BenchmarkRows {
 public:
  BenchmarkRows(const analysis::Report& report, const Painter& paint)
      : report_(report), paint_(paint) {}

  // Those in which one mistake shows. The lead comes first, even if it is a warm-up.
  std::string of_mistake(std::size_t lead, std::span<const std::size_t> all);
  // Those that are left, but for `held_back`.
  std::string of_the_rest(const std::set<std::size_t>& held_back);
  // Counts the warm-ups and totals that were not listed. Empty where there are none.
  [[nodiscard]] std::string folded_text() const;

 private:
  using Block = std::vector<std::size_t>;  // one benchmark, or rows of one sweep

  [[nodiscard]] bool is_folded(std::size_t index) const;
  std::string list(const std::vector<std::size_t>& indices, std::size_t most_lines,
                   std::string_view which);
  [[nodiscard]] std::string single_text(const analysis::BenchmarkSummary& benchmark) const;
  [[nodiscard]] std::string sweep_text(Block rows) const;

  const analysis::Report& report_;
  const Painter& paint_;
  std::set<std::size_t> listed_;
};

}  // namespace gaia::cli
