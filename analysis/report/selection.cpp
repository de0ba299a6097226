#include "analysis/report/selection.h"

#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>

#include "analysis/model/symbols.h"
#include "analysis/report/formats.h"
#include "trace/modules.h"

namespace gaia::analysis {
namespace {

bool matches(const std::string& glob, std::string_view text) {
  return !text.empty() && fnmatch(glob.c_str(), std::string(text).c_str(), 0) == 0;
}

bool matches(const std::string& glob, const SourceFrame& frame) {
  return matches(glob, frame.function) || matches(glob, location_text({frame})) ||
         matches(glob, frame.file) || matches(glob, trace::file_name(frame.file)) ||
         matches(glob, frame.module) || matches(glob, trace::file_name(frame.module));
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r";
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

}  // namespace

bool is_selected(const BenchmarkSummary& benchmark, const std::string& selector) {
  return selector == benchmark.key || matches(selector, benchmark.label) ||
         matches(selector, benchmark.harness) ||
         std::ranges::any_of(
             benchmark.stack,
             [&](const SourceFrame& frame) { return matches(selector, location_text({frame})); }) ||
         std::ranges::any_of(benchmark.kernels, [&](const KernelSummary& kernel) {
           return matches(selector, kernel.name) || matches(selector, qualified_name(kernel.name));
         });
}

std::vector<Suppression> parse_suppressions(std::string_view text) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  if (text.find('\0') != std::string_view::npos)
    throw std::invalid_argument("it is not UTF-8 text");
  std::vector<Suppression> suppressions;
  for (std::size_t number = 1; !text.empty(); ++number) {
    const std::size_t end = std::min(text.find_first_of("\r\n"), text.size());
    const std::string_view line = trimmed(text.substr(0, end));
    text.remove_prefix(std::min(end + (text.substr(end).starts_with("\r\n") ? 2 : 1), text.size()));
    if (line.empty() || line.front() == '#') continue;

    const std::size_t colon = line.find(':');
    const std::string_view id = trimmed(line.substr(0, colon));
    const std::string_view glob =
        colon == std::string_view::npos ? "" : trimmed(line.substr(colon + 1));
    if (glob.empty())
      throw std::invalid_argument(
          fmt::format("line {}: expected RULE:GLOB, found '{}'", number, line));
    if (id != "*" && !find_rule(id)) {
      throw std::invalid_argument(fmt::format("line {}: there is no rule '{}'", number, id));
    }
    suppressions.push_back({find_rule(id), std::string(glob)});
  }
  return suppressions;
}

bool is_suppressed(const Finding& finding, const Suppression& suppression) {
  if (suppression.rule && *suppression.rule != finding.rule) return false;
  return suppression.glob == "*" ||
         (!finding.sites.empty() &&
          std::ranges::any_of(finding.sites.front().stack, [&](const SourceFrame& frame) {
            return matches(suppression.glob, frame);
          }));
}

}  // namespace gaia::analysis
