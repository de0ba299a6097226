// A launch between the marks that the driver refused.
#include <fmt/core.h>

#include "analysis/checks/check.h"

namespace gaia::analysis {

void check_failed_launch(const Evidence& evidence, Judgement& judgement) {
  std::map<PlaceId, std::size_t> by_place;
  for (const FailedCall& failure : evidence.process.failures) {
    if (!failure.is_launch || evidence.benchmark.window_at(failure.origin.entry) == nullptr ||
        evidence.roles.is_librarys_own(failure.origin.stack)) {
      continue;
    }
    const auto [slot, is_new] = by_place.try_emplace(evidence.symbols.place(failure.origin.stack),
                                                     judgement.findings.size());
    if (!is_new) {
      ++judgement.findings[slot->second].count;
      continue;
    }
    const std::string kernel = evidence.wording.kernel(failure.kernel);
    judgement.findings.push_back(
        {.rule = Rule::failed_launch,
         .severity = Severity::error,
         .message = fmt::format("the timed launch of {} fails with {}", kernel,
                                result_text(failure.result)),
         .explanation = "The kernel never runs, so the window does not time it.",
         .fix = "check each launch (cudaGetLastError), and correct its block size, shared memory "
                "or arguments",
         .sites = {evidence.wording.site(failure.origin, "launches " + kernel, failure.kernel),
                   evidence.timer_site()}});
  }
}

}  // namespace gaia::analysis
