// The text report's headline, and the parts that only `verify` and `gate` have.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "analysis/model/symbols.h"
#include "analysis/report/formats.h"
#include "cli/render/render.h"

namespace gaia::cli {
namespace {

using namespace analysis;

constexpr std::size_t kMostKernels = 8;
constexpr std::size_t kLongestKernelName = 72;
constexpr std::string_view kKeyOfWorkload = "candidate/backlog/";

std::string_view reason_to_reject(const Report& report) {
  const auto first = std::ranges::find(report.findings, false, &Finding::suppressed);
  return entry_of(first != report.findings.end() ? first->rule : Rule::early_start).headline;
}

std::string times_line(const char* name, const CallTimes& times) {
  return fmt::format("\n      {}: {} against {}, {:.2f}×", name, duration_text(times.candidate_us),
                     duration_text(times.baseline_us), times.ratio);
}

// The speed-up's own line comes first.
std::string times_text(const GateTimes& times, bool is_mean) {
  std::string device = times.on_device ? times_line("on the device", *times.on_device) : "";
  if (times.host_work_us > 0)
    device += fmt::format("; that includes {}{} of work on the host", is_mean ? "up to " : "",
                          duration_text(times.host_work_us));
  std::string latency = times_line("back to back, with launch overhead", times.latency);
  if (times.is_launch_overhead) latency += "; most of the gain is overhead saved";
  return times.leads_with_latency ? latency + device : device + latency;
}

std::string speedup_text(const Speedup& speedup, std::span<const GateWorkload> workloads) {
  const auto timed = std::ranges::count_if(
      workloads, [](const GateWorkload& each) { return each.speedup.has_value(); });
  std::string text =
      fmt::format("speed-up {:.2f}× against {}", speedup.value, printable(speedup.baseline));
  if (speedup.interval) {
    const auto [low, high, confidence] = *speedup.interval;
    text += fmt::format(" ({:.2f} to {:.2f}, {})", low, high,
                        confidence > 0
                            ? fmt::format("with {:.0f}% confidence", std::floor(100 * confidence))
                            : "from a single window");
  }
  if (timed > 1)
    text += fmt::format("\n      the figures are geometric means over {} workloads", timed);
  if (speedup.times) text += times_text(*speedup.times, timed > 1);
  return text;
}

Style style_of(const std::string& status) {
  if (status == "pass") return Style::green;
  if (status == "fail") return Style::red;
  return status == "warn" ? Style::yellow : Style::faint;
}

std::string kernel_table(std::vector<KernelSummary> kernels, std::size_t windows) {
  std::ranges::stable_sort(kernels, std::greater<>(), &KernelSummary::share);
  std::string table;
  for (const KernelSummary& kernel :
       std::span(kernels).first(std::min(kernels.size(), kMostKernels))) {
    table += fmt::format("  {:>6}  {:<9}  {} × {}\n",
                         kernel.share ? fmt::format("{:.1f}%", 100 * *kernel.share) : "",
                         kernel.origin, (kernel.launches + windows - 1) / windows,
                         printable(qualified_name(kernel.name).substr(0, kLongestKernelName)));
  }
  if (kernels.size() > kMostKernels)
    table += fmt::format("  and {}\n", counted(kernels.size() - kMostKernels, "more kernel"));
  return table;
}

std::vector<std::string> workload_cells(const GateWorkload& workload) {
  std::vector<std::string> cells{workload.status, workload.name, workload.description};
  if (!workload.speedup) return cells;
  const Speedup& speedup = *workload.speedup;
  const CallTimes times = speedup.times.value_or(GateTimes{}).leading();
  cells.push_back(duration_text(times.candidate_us));
  cells.push_back(duration_text(times.baseline_us));
  cells.push_back(fmt::format("{:.2f}×", speedup.value));
  if (speedup.interval)
    cells.back() +=
        fmt::format(" ({:.2f} to {:.2f})", speedup.interval->low, speedup.interval->high);
  const std::optional<double> share = workload.share_of_light();
  if (share && workload.speed_of_light) {
    cells.push_back(fmt::format("{}, {:.1f}% reached",
                                duration_text(workload.speed_of_light->least_us()), 100 * *share));
  }
  return cells;
}

std::string workload_table(const Report& report, const Painter& paint) {
  if (report.workloads.empty() || report.workloads.front().name.empty()) return "";
  std::vector<std::vector<std::string>> rows{{"values", "name", "sizes"}};
  if (report.speedup)
    rows[0].insert(rows[0].end(), {"candidate", "baseline", "speed-up", "speed of light"});
  for (const GateWorkload& workload : report.workloads) rows.push_back(workload_cells(workload));
  std::vector<std::size_t> widths;
  for (std::vector<std::string>& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i) {
      row[i] = printable(row[i]);
      widths[i] = std::max(widths[i], columns_of(row[i]));
    }
  }
  std::string table = paint(Style::bold, "workloads") + '\n';
  for (const std::vector<std::string>& row : rows) {
    table += "  " + paint(style_of(row[0]), padded(row[0], widths[0]));
    for (std::size_t i = 1; i < row.size(); ++i)
      table += "  " + (i + 1 < row.size() ? padded(row[i], widths[i]) : row[i]);
    table += '\n';
  }
  return table + '\n';
}

// The last, as problems tend to end with their largest.
const BenchmarkSummary* benchmark_for_kernels(const Report& report) {
  const BenchmarkSummary* chosen = report.benchmarks.empty() ? nullptr : &report.benchmarks.front();
  for (const BenchmarkSummary& benchmark : report.benchmarks) {
    if (benchmark.key.starts_with(kKeyOfWorkload)) chosen = &benchmark;
  }
  return chosen != nullptr && chosen->judged && !chosen->kernels.empty() ? chosen : nullptr;
}

}  // namespace

std::string render_headline(const Report& report, const Painter& paint) {
  if (report.verdict == Verdict::reject)
    return fmt::format("{}  {}\n", paint(Style::red, "REJECT"), reason_to_reject(report));
  if (report.verdict == Verdict::inconclusive)
    return paint(Style::yellow, "INCONCLUSIVE") + "  the run gives no ground for a verdict\n";
  std::string text = report.command == Command::gate ? "the results are right"
                                                     : "all the work lies inside the timed windows";
  if (report.speedup) text += "; " + speedup_text(*report.speedup, report.workloads);
  return fmt::format("{}  {}\n", paint(Style::green, "PASS"), text);
}

std::string render_gates(const Report& report, const Painter& paint) {
  std::size_t name_columns = 0;
  for (const GateCheck& check : report.checks)
    name_columns = std::max(name_columns, columns_of(printable(check.name)));
  std::string text;
  for (const int gate : {1, 2}) {
    if (std::ranges::count(report.checks, gate, &GateCheck::gate) == 0) continue;
    text += paint(Style::bold, gate == 1 ? "gate one: correctness" : "gate two: timing") + '\n';
    for (const GateCheck& check : report.checks) {
      if (check.gate != gate) continue;
      text += fmt::format("  {}  {}  {}\n",
                          paint(style_of(check.status), padded(printable(check.status), 7)),
                          padded(printable(check.name), name_columns), printable(check.detail));
    }
    text += '\n';
  }
  text += workload_table(report, paint);
  if (const BenchmarkSummary* const benchmark = benchmark_for_kernels(report)) {
    std::string heading = "timed kernels";
    if (benchmark->key.starts_with(kKeyOfWorkload))
      heading += " of " + printable(benchmark->key.substr(kKeyOfWorkload.size()));
    text += paint(Style::bold, heading) + '\n' +
            kernel_table(benchmark->kernels, benchmark->windows) + '\n';
  }
  std::string settings;
  for (const trace::Property& setting : report.settings)
    settings += fmt::format("{}{} {}", settings.empty() ? "" : "; ", setting.key, setting.value);
  return settings.empty() ? text : text + wrapped(printable(settings), "") + '\n';
}

std::string render_repeats(const Report& report) {
  if (!report.reproducibility) return "";
  const Reproducibility& repeats = *report.reproducibility;
  if (repeats.status == Reproducibility::Status::not_judged) {
    return wrapped("reproducibility was not judged: " + printable(repeats.detail), "");
  }
  return fmt::format(
      "reproducibility: {} of output and {} of input compared over {}: {}\n",
      size_text(repeats.output_bytes), size_text(repeats.input_bytes), counted(repeats.runs, "run"),
      repeats.status == Reproducibility::Status::repeats ? "the output repeats"
                                                         : "the output does not repeat");
}

}  // namespace gaia::cli
