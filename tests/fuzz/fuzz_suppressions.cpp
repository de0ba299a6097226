// The parser of suppressions, and the globs that they and selectors are. Form feeds part the input
// into the file, and a frame's function, file and module.
#include <stdexcept>
#include <string>
#include <vector>

#include "analysis/report/selection.h"
#include "tests/fuzz/target.h"

namespace gaia::fuzz {
namespace {

using analysis::Suppression;

std::vector<Suppression> parse(const std::string& file) {
  try {
    return analysis::parse_suppressions(file);
  } catch (const std::invalid_argument&) {
    return {};
  }
}

void check(const Suppression& suppression, const analysis::SourceFrame& frame) {
  const std::vector<Suppression> again = parse("*:" + suppression.glob);
  require(again.size() == 1 && again.front().glob == suppression.glob, "a glob reads back");

  for (const analysis::Rule rule : {analysis::Rule::early_start, analysis::Rule::late_finish}) {
    const bool applies = suppression.rule.value_or(rule) == rule;
    const bool suppressed = is_suppressed({.rule = rule, .sites = {{"", {frame}}}}, suppression);
    require(applies || !suppressed, "another rule's finding stands");
    require(is_suppressed({.rule = rule}, suppression) == (applies && suppression.glob == "*"),
            "only * lets off a finding without a stack");
  }

  const analysis::SourceFrame named{.function = suppression.glob};
  const bool is_literal = suppression.glob.find_first_of("[\\") == std::string::npos;
  require(!is_literal || is_suppressed({.sites = {{"", {named}}}}, again.front()),
          "a glob without brackets or escapes matches itself");

  analysis::BenchmarkSummary benchmark{.key = "key"};
  benchmark.stack = {frame};
  benchmark.kernels = {{.name = frame.function}};
  const bool selected = is_selected(benchmark, suppression.glob);
  require(selected || suppression.glob != "*" || frame.function.empty(), "* selects any kernel");
}

}  // namespace
}  // namespace gaia::fuzz

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace gaia::fuzz;
  std::string_view input = text_of(data, size);
  const std::string file = take_part(input);
  const gaia::analysis::SourceFrame frame{take_part(input), take_part(input), 27, take_part(input)};
  for (const Suppression& suppression : parse(file)) check(suppression, frame);
  return 0;
}
