#include "cli/commands/gate/batch_progress.h"

#include <fmt/core.h>

#include <array>

namespace gaia::cli {

void BatchProgress::count_judged() {
  constexpr std::size_t kResultsInRate = 100;
  times_.push_back(Clock::now());
  if (times_.size() > kResultsInRate + 1) times_.pop_front();
}

void BatchProgress::show(const std::map<int, std::size_t>& counts, std::size_t listed) {
  constexpr auto kOutcomes = std::to_array<std::pair<int, const char*>>(
      {{0, "pass"}, {1, "reject"}, {3, "inconclusive"}, {2, "error"}});
  std::size_t done = 0;
  std::string verdicts;
  for (const auto& [code, name] : kOutcomes) {
    if (!counts.contains(code)) continue;
    done += counts.at(code);
    verdicts += fmt::format("{} {} {}", verdicts.empty() ? ":" : ",", counts.at(code), name);
  }
  std::string text = fmt::format("{}/{}", done, listed);
  if (times_.size() > 1) {
    const std::chrono::duration<double> span = Clock::now() - times_.front();
    const double rate = static_cast<double>(times_.size() - 1) / span.count();
    text += fmt::format(" at {:.{}f}/s", rate, rate < 1 ? 2 : 1);
  }
  line_.show(done == 0 ? "gate: " + text : text + verdicts);
}

}  // namespace gaia::cli
