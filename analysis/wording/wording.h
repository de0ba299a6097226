// The phrases that findings are made of.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "analysis/inference/code_roles.h"
#include "analysis/model/model.h"
#include "analysis/report/formats.h"
#include "analysis/report/report.h"

namespace gaia::analysis {

class Wording {
 public:
  Wording(const Symbols& symbols, const Process& process) : symbols_(symbols), process_(process) {}

  [[nodiscard]] SourceStack stack(std::span<const trace::Frame> frames) const;
  [[nodiscard]] Site site(const Origin& origin, std::string description,
                          trace::TextId kernel = {}) const;
  // Of two marks, at the lines that tell them apart.
  [[nodiscard]] std::pair<Site, Site> mark_sites(const Origin& start, const Origin& stop,
                                                 std::string starts, std::string stops) const;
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
