#include "cli/render/feedback.h"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/report/formats.h"
#include "analysis/report/gate_outcome.h"
#include "analysis/report/mistakes.h"
#include "cli/os/terminal.h"
#include "cli/render/ci/labelled_report.h"

namespace gaia::cli {
namespace {

using namespace analysis;

constexpr std::size_t kMostFindingsFedBack = 2;
constexpr std::size_t kMostKernelsFedBack = 3;
constexpr std::size_t kLongestFeedbackLine = 500;
constexpr std::size_t kLongestKernelFedBack = 80;
constexpr std::size_t kOutputLinesFedBack = 8;
constexpr std::size_t kLongestOutputLine = 160;

std::string feedback_line(std::string_view text) {
  return shortened(text, kLongestFeedbackLine) + '\n';
}

// A compiler says most at its first error, and a traceback at its end.
std::string telling_lines(std::string_view output, bool is_of_build) {
  std::vector<std::string_view> lines;
  for (std::size_t at = 0; at < output.size();) {
    const std::size_t end = std::min(output.find('\n', at), output.size());
    if (end > at) lines.push_back(output.substr(at, end - at));
    at = end + 1;
  }
  const auto error = std::ranges::find_if(
      lines, [](std::string_view line) { return line.find("error: ") != std::string_view::npos; });
  const std::size_t first = is_of_build && error != lines.end()
                                ? static_cast<std::size_t>(error - lines.begin())
                                : lines.size() - std::min(lines.size(), kOutputLinesFedBack);
  std::string text;
  for (std::size_t i = first; i < std::min(lines.size(), first + kOutputLinesFedBack); ++i)
    text += "    " + shortened(lines[i], kLongestOutputLine) + '\n';
  return text;
}

std::string feedback_on_finding(const Finding& finding) {
  std::string text =
      feedback_line(fmt::format("{}: {}", entry_of(finding.rule).id, finding.message));
  if (!finding.sites.empty() && !finding.sites.front().stack.empty())
    text += feedback_line("  at " + location_text(finding.sites.front().stack));
  // A model cannot run the command that replays an input.
  const std::string why = finding.explanation.substr(0, finding.explanation.find(" Replay it"));
  if (finding.rule != Rule::candidate_failed && !why.empty()) text += feedback_line("  " + why);
  text += telling_lines(finding.output, finding.failure == "build");
  return finding.fix.empty() ? text : text + feedback_line("  Fix: " + finding.fix);
}

// What rejects comes first.
std::string feedback_on_findings(const Report& report) {
  std::string text;
  std::size_t count = 0;
  for (const Mistake& mistake : mistakes_of(report)) {
    const Finding& finding = *mistake.finding;
    if (finding.severity == Severity::note || finding.suppressed ||
        finding.rule == Rule::weak_reference || ++count > kMostFindingsFedBack)
      continue;
    text += feedback_on_finding(finding);
  }
  return text;
}

std::string feedback_on_kernels(const Report& report) {
  if (report.benchmarks.empty()) return "";
  std::vector<KernelSummary> kernels = report.benchmarks.front().kernels;
  std::erase_if(kernels, [](const KernelSummary& kernel) { return !kernel.share; });
  std::ranges::stable_sort(kernels, std::greater{}, &KernelSummary::share);
  kernels.resize(std::min(kernels.size(), kMostKernelsFedBack));
  std::string text;
  for (const KernelSummary& kernel : kernels) {
    text += fmt::format("  {:.0f}% of the time: {} ({})\n", 100 * kernel.share.value_or(0),
                        shortened(kernel.name, kLongestKernelFedBack), kernel.origin);
  }
  return text;
}

std::string feedback_on_speed(const Report& report, const Speedup& speedup) {
  std::string text = fmt::format("Passed: correct, with a speed-up of {:.3g}x against {}",
                                 speedup.value, printable(speedup.baseline));
  if (speedup.times) {
    const CallTimes times = speedup.times->leading();
    text += fmt::format(" ({} against {})", duration_text(times.candidate_us),
                        duration_text(times.baseline_us));
  }
  text += ".\n" + feedback_on_kernels(report);
  if (report.workloads.size() != 1) return text;
  const GateWorkload& workload = report.workloads.front();
  const std::optional<double> share = workload.share_of_light();
  if (!share || !workload.speed_of_light) return text;
  return text +
         fmt::format("It reaches {:.0f}% of the speed that the GPU's {} allows.\n", 100 * *share,
                     workload.speed_of_light->is_bound_by_memory() ? "memory" : "arithmetic");
}

std::string feedback_heading(const Report& report) {
  if (report.speedup) return feedback_on_speed(report, *report.speedup);
  const bool is_correct = outcome_of(report).is_correct.value_or(false);
  if (report.verdict == Verdict::reject)
    return is_correct ? "Rejected, although its results are correct.\n" : "Rejected.\n";
  const std::string why = report.causes.empty() ? "" : ": " + report.causes.front().message;
  return feedback_line((is_correct ? "Correct, but not timed" : "No verdict") + why + '.');
}

}  // namespace

std::string feedback_on(const Report& report) {
  std::string text = feedback_heading(report) + feedback_on_findings(report);
  text.pop_back();
  return text;
}

}  // namespace gaia::cli
