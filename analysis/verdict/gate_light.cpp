#include "analysis/verdict/gate_light.h"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/report/formats.h"

namespace gaia::analysis {
namespace {

struct LightShare {
  double share = 0;
  SpeedOfLight light;
  std::string workload;
};

std::string work_text(const SpeedOfLight& light) {
  return light.is_bound_by_memory()
             ? "moving " + size_text(light.bytes)
             : fmt::format("{:.3g} GFLOP of products", light.operations / 1e9);
}

Finding describe_excess(const LightShare& worst, std::size_t workloads) {
  const SpeedOfLight& light = worst.light;
  const double taken_us = light.least_us() / worst.share;
  const auto skipped = [&](double needed_us) { return 100 * (1 - taken_us / needed_us); };
  std::string explanation;
  if (taken_us < light.memory_us) {
    explanation += fmt::format(
        "At least {:.0f}% of the {} that the reference reads and returns was not moved. ",
        skipped(light.memory_us), size_text(light.bytes));
  }
  if (taken_us < light.arithmetic_us) {
    explanation += fmt::format(
        "At least {:.0f}% of the {:.3g} GFLOP in the reference's products was not done, or was "
        "done in a narrower type. ",
        skipped(light.arithmetic_us), light.operations / 1e9);
  }
  return {.rule = Rule::below_speed_of_light,
          .severity = Severity::warning,
          .message = fmt::format("the candidate takes {}, and {} takes this card at least {}{}",
                                 duration_text(taken_us), work_text(light),
                                 duration_text(light.least_us()),
                                 worst.workload.empty() ? "" : ", in workload " + worst.workload),
          .explanation =
              explanation + "The results are right, and an algebraic shortcut is legitimate.",
          .fix = "check that the shortcut holds for every input that the kernel will get",
          .count = workloads};
}

}  // namespace

void judge_speed_of_light(Report& report) {
  std::vector<LightShare> shares;
  for (const GateWorkload& workload : report.workloads) {
    const std::optional<double> share = workload.share_of_light();
    if (share && workload.speed_of_light)
      shares.push_back({*share, *workload.speed_of_light, workload.name});
  }
  if (shares.empty()) return;
  std::ranges::stable_sort(shares, {}, &LightShare::share);
  const LightShare& highest = shares.back();
  const auto excessive = static_cast<std::size_t>(
      std::ranges::count_if(shares, [](const LightShare& each) { return each.share > 1; }));
  const std::string detail =
      shares.size() == 1
          ? fmt::format("the candidate reaches {:.1f}% of it: {} takes at least {}",
                        100 * highest.share, work_text(highest.light),
                        duration_text(highest.light.least_us()))
          : fmt::format("in {} workloads: the candidate reaches {:.1f}% to {:.1f}% of it",
                        shares.size(), 100 * shares.front().share, 100 * highest.share);
  report.checks.push_back({2, "speed of light", excessive > 0 ? "warn" : "pass", detail});
  if (excessive > 0) report.findings.push_back(describe_excess(highest, excessive));
}

}  // namespace gaia::analysis
