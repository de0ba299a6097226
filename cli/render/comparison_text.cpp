// The part of the text report that `compare` adds.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "analysis/model/symbols.h"
#include "analysis/report/formats.h"
#include "cli/render/render.h"

namespace gaia::cli {
namespace {

using namespace analysis;

constexpr std::size_t kMostChanges = 12;
constexpr std::size_t kLongestChangedName = 56;

std::string time_text(std::optional<double> us) { return us ? duration_text(*us) : "unknown"; }

std::string row(std::string_view name, const std::string& baseline, const std::string& candidate,
                std::string_view remark = {}) {
  const std::string line =
      fmt::format("  {:<20}{}{}{}", name, padded(baseline, 14), padded(candidate, 14), remark);
  return line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
}

std::string amounts(const BenchmarkPair& pair) {
  const Workload& before = pair.baseline;
  const Workload& after = pair.candidate;
  std::string text = row("each window", "baseline", "candidate");
  text += row("reported", time_text(before.reported_us), time_text(after.reported_us),
              pair.claimed_ratio ? fmt::format("reads as {:.2f}×", *pair.claimed_ratio) : "");
  text += row("device busy", time_text(before.device_us), time_text(after.device_us),
              pair.claimed_ratio && before.device_us && after.device_us.value_or(0) > 0
                  ? fmt::format("{:.2f}×", *before.device_us / after.device_us.value_or(1))
                  : "");
  if (before.outside_us != 0 || after.outside_us != 0) {
    const auto outside = [](std::optional<double> us) { return us == 0 ? "none" : time_text(us); };
    text +=
        row("outside the window", outside(before.outside_us), outside(after.outside_us),
            pair.gain_outside ? fmt::format("{:.0f}% of the claimed gain", 100 * *pair.gain_outside)
                              : "");
  }
  if (before.overlap && after.overlap)
    text += row("overlap", fmt::format("{:.2f}×", *before.overlap),
                fmt::format("{:.2f}×", *after.overlap));
  for (const auto& [name, bytes] :
       {std::pair("uploaded", &Workload::uploaded_bytes),
        std::pair("downloaded", &Workload::downloaded_bytes),
        std::pair("copied on device", &Workload::device_copied_bytes)}) {
    const auto size = [](double amount) {
      return size_text(static_cast<std::uint64_t>(std::llround(amount)));
    };
    if (before.*bytes > 0 || after.*bytes > 0)
      text += row(name, size(before.*bytes), size(after.*bytes));
  }
  return text;
}

std::string use_text(const KernelUse& use, bool with_grid) {
  std::string text =
      fmt::format("{:.3g} {}", use.launches, use.launches == 1 ? "launch" : "launches");
  if (with_grid && use.grids.size() == 1) {
    const trace::Dimensions& grid = *use.grids.begin();
    text += fmt::format(" of {}×{}×{} blocks", grid[0], grid[1], grid[2]);
  }
  return use.device_us ? text + ", " + duration_text(*use.device_us) : text;
}

std::string kernel_lines(const std::vector<KernelChange>& changes) {
  using Kind = KernelChange::Kind;
  std::string text;
  std::size_t different = 0;
  for (const KernelChange& change : changes) {
    if (change.kind == Kind::same || ++different > kMostChanges) continue;
    const bool with_grid =
        change.kind == Kind::changed && change.baseline.grids != change.candidate.grids;
    std::string uses =
        use_text(change.kind == Kind::added ? change.candidate : change.baseline, with_grid);
    if (change.kind == Kind::changed) uses += " → " + use_text(change.candidate, with_grid);
    text +=
        fmt::format("  {:<9}{}: {}\n", name_of(change.kind),
                    printable(qualified_name(change.name).substr(0, kLongestChangedName)), uses);
  }
  if (different > kMostChanges)
    text += fmt::format("  and {} more: see the JSON report\n", different - kMostChanges);
  if (different < changes.size())
    text += fmt::format("  {:<9}{}\n", "same", counted(changes.size() - different, "kernel"));
  return text;
}

}  // namespace

std::string render_comparison(const Comparison& comparison, const Painter& paint) {
  std::string text;
  for (const BenchmarkPair& pair : comparison.pairs) {
    text +=
        paint(Style::bold, printable(pair.baseline.location + " → " + pair.candidate.location)) +
        '\n';
    text += amounts(pair) + '\n' + kernel_lines(pair.kernels) + '\n';
  }
  for (const std::string& key : comparison.only_in_baseline)
    text += "only in the baseline: " + printable(key) + '\n';
  for (const std::string& key : comparison.only_in_candidate)
    text += "only in the candidate: " + printable(key) + '\n';
  return text;
}

}  // namespace gaia::cli
