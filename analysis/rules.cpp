#include "analysis/rules.h"

#include <array>

namespace gaia::analysis {
namespace {

constexpr auto kRules = std::to_array<RuleText>({
    {Rule::early_start, "early-start", "work can run before the timer starts",
     "Work was submitted between the two marks, but nothing orders it after the start mark. That "
     "is an error where the mark is queued behind other work which this work need not wait for. "
     "Where the stream had been drained the figure holds, and it is a warning about the race.",
     "Make each side stream wait for the timed stream before its first launch: "
     "stream.wait_stream(torch.cuda.current_stream()) in PyTorch, or cudaEventRecord and "
     "cudaStreamWaitEvent in C++."},
    {Rule::late_finish, "late-finish", "work can still be running when the timer stops",
     "Work was submitted between the two marks, but neither a stream wait nor a host "
     "synchronization orders it before the stop mark.",
     "Make the timed stream wait for each side stream before the stop mark: "
     "torch.cuda.current_stream().wait_stream(stream) in PyTorch, outside the stream's own `with` "
     "block, or cudaEventRecord and cudaStreamWaitEvent in C++."},
});

static_assert([] {
  for (std::size_t i = 0; i < kRules.size(); ++i) {
    if (static_cast<std::size_t>(kRules[i].rule) != i) return false;
  }
  return true;
}());

}  // namespace

std::span<const RuleText> all_rules() { return kRules; }

const RuleText& text_of(Rule rule) { return kRules.at(static_cast<std::size_t>(rule)); }

std::optional<Rule> find_rule(std::string_view id) {
  for (const RuleText& text : kRules) {
    if (text.id == id) return text.rule;
  }
  return std::nullopt;
}

}  // namespace gaia::analysis
