#include <fmt/core.h>

#include <map>

#include "analysis/report/formats.h"
#include "cli/render/render.h"

namespace gaia::cli {
namespace {

using analysis::Remark;

constexpr std::size_t kLongestDescription = 100;

std::string remark_line(const Remark& remark) {
  std::string place = printable(location_text(remark.sites.front().stack));
  const bool is_stretch = remark.sites.size() > 1;
  if (is_stretch) {
    const analysis::SourceStack& start = remark.sites.back().stack;
    place.insert(0, (start.empty() ? "before CUDA" : printable(location_text(start))) + " to ");
  }
  return fmt::format("    {}{}{}\n", place,
                     is_stretch ? ""
                                : "  " + printable(beginning_of(remark.sites.front().description,
                                                                kLongestDescription)),
                     remark.count > 1 ? fmt::format("  ({} times)", remark.count) : "");
}

// Each reason once, in the order of its first remark, with its places beneath it.
std::string remark_list(const std::vector<Remark>& remarks, const std::string& heading,
                        std::size_t most_places) {
  std::vector<std::vector<const Remark*>> by_reason;
  std::map<std::string, std::size_t> indices;
  for (const Remark& remark : remarks) {
    const auto [slot, is_new] = indices.try_emplace(remark.reason, by_reason.size());
    if (is_new) by_reason.emplace_back();
    by_reason[slot->second].push_back(&remark);
  }
  std::string text;
  for (const std::vector<const Remark*>& alike : by_reason) {
    text += wrapped(alike.front()->message, "  ");
    for (std::size_t i = 0; i < std::min(alike.size(), most_places); ++i)
      text += remark_line(*alike[i]);
    if (alike.size() > most_places)
      text += fmt::format("    and {}: --verbose lists all\n",
                          analysis::counted(alike.size() - most_places, "more line"));
  }
  return text.empty() ? text : heading + '\n' + text + '\n';
}

// Beside an error, nothing that was set aside could change the verdict.
bool is_folded_away(const analysis::Report& report, const Remark& remark) {
  return !report.is_verbose() && (remark.is_routine || report.verdict == analysis::Verdict::reject);
}

}  // namespace

std::string folded_remarks_text(const analysis::Report& report) {
  std::map<std::string, std::vector<const Remark*>> by_reason;
  for (const Remark& remark : report.set_aside) {
    if (is_folded_away(report, remark)) by_reason[remark.reason].push_back(&remark);
  }
  std::string text;
  for (const auto& [reason, alike] : by_reason) {
    text += fmt::format("{}{} at {}{}", text.empty() ? "set aside: " : ", ", reason,
                        location_text(alike.front()->sites.front().stack),
                        alike.size() > 1 ? fmt::format(" and {} more", alike.size() - 1) : "");
  }
  return text;
}

std::string render_remarks(const analysis::Report& report, const Painter& paint) {
  const std::size_t most_places = report.is_verbose() ? SIZE_MAX : 3;
  std::vector<Remark> set_aside = report.set_aside;
  std::erase_if(set_aside, [&](const Remark& remark) { return is_folded_away(report, remark); });
  return remark_list(set_aside, paint(Style::bold, "set aside"), most_places) +
         remark_list(report.explanations, paint(Style::bold, "windows"), most_places);
}

}  // namespace gaia::cli
