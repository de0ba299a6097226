#include "analysis/report/report.h"

#include <array>

namespace gaia::analysis {

const char* name_of(Verdict verdict) {
  return std::array{"pass", "reject", "inconclusive"}.at(static_cast<std::size_t>(verdict));
}

const char* name_of(Severity severity) {
  return std::array{"error", "warning", "note"}.at(static_cast<std::size_t>(severity));
}

const char* name_of(Part part) {
  return std::array{"subject", "warm-up", "total"}.at(static_cast<std::size_t>(part));
}

const char* name_of(Reproducibility::Status status) {
  return std::array{"repeats", "differs", "follows-poison", "not-judged"}.at(
      static_cast<std::size_t>(status));
}

const char* name_of(KernelChange::Kind kind) {
  return std::array{"gone", "added", "changed", "same"}.at(static_cast<std::size_t>(kind));
}

}  // namespace gaia::analysis
