#include "cli/render/json.h"

#include <cmath>

#include "analysis/report/mistakes.h"
#include "cli/render/gate_json.h"
#include "cli/render/render.h"

namespace gaia::cli {
namespace {

using namespace analysis;

constexpr int kSchema = 1;

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json site_json(const Site& site) {
  Json json{{"description", site.description}, {"stack", each(site.stack, frame_json)}};
  if (!site.source.empty()) json["source"] = site.source;
  return json;
}

Json finding_json(const Mistake& mistake) {
  const Finding& finding = *mistake.finding;
  Json json{
      {"rule", entry_of(finding.rule).id},
      {"severity", name_of(finding.severity)},
      {"message", finding.message},
      {"explanation", finding.explanation},
      {"fix", finding.fix},
      {"count", finding.count},
      {"benchmark", finding.benchmark ? Json(*finding.benchmark) : Json()},
      {"benchmarks", mistake.benchmarks},
      {"stack",
       finding.sites.empty() ? Json::array() : each(finding.sites.front().stack, frame_json)},
      {"sites", each(finding.sites, site_json)},
      {"more_sites", each(mistake.more_sites, [](const Site* site) { return site_json(*site); })}};
  if (!finding.stage.empty()) json["stage"] = finding.stage;
  if (!finding.output.empty()) json["output"] = finding.output;
  return json;
}

Json remark_json(const Remark& remark) {
  return {{"reason", remark.reason},
          {"message", remark.message},
          {"count", remark.count},
          {"sites", each(remark.sites, site_json)}};
}

Json kernel_json(const KernelSummary& kernel) {
  Json json{{"name", kernel.name},
            {"launches", kernel.launches},
            {"device_us", microseconds(kernel.device_us)}};
  if (!kernel.origin.empty())
    json.update({{"origin", kernel.origin}, {"share", rounded(kernel.share)}});
  return json;
}

Json benchmark_json(const BenchmarkSummary& benchmark) {
  return {{"key", benchmark.key},
          {"kind", benchmark.kind},
          {"label", benchmark.label},
          {"harness", benchmark.harness},
          {"pid", benchmark.pid},
          {"windows", benchmark.windows},
          {"reported_us", microseconds(benchmark.reported_us)},
          {"actual_us", microseconds(benchmark.actual_us)},
          {"actual_reason", text_or_null(benchmark.actual_problem)},
          {"device_us", microseconds(benchmark.device_us)},
          {"busy", rounded(benchmark.busy_share)},
          {"main_kernel", benchmark.main_grid[0] == 0 ? Json()
                                                      : Json{{"name", benchmark.main_kernel},
                                                             {"grid", benchmark.main_grid}}},
          {"written_bytes", benchmark.written_bytes ? Json(*benchmark.written_bytes) : Json()},
          {"follows_inputs", benchmark.follows_inputs ? Json(*benchmark.follows_inputs) : Json()},
          {"stir_reason", text_or_null(benchmark.stir_problem)},
          {"speedup", rounded(benchmark.speedup)},
          {"part", name_of(benchmark.part)},
          {"sweep", benchmark.sweep ? Json(*benchmark.sweep) : Json()},
          {"caller", benchmark.caller},
          {"library", benchmark.by_library},
          {"judged", benchmark.judged},
          {"claimed", benchmark.claimed},
          {"printed", benchmark.printed},
          {"kernels", each(benchmark.kernels, kernel_json)},
          {"stack", each(benchmark.stack, frame_json)}};
}

Json provenance_json(const Provenance& provenance) {
  constexpr std::string_view kHashPrefix = "sha256:";
  Json json{{"command", provenance.command},
            {"gpus", provenance.devices},
            {"evidence", provenance.evidence},
            {"processes", provenance.processes},
            {"device_activity",
             {{"kernels", provenance.device_kernels}, {"matched", provenance.matched_kernels}}},
            {"sha256", Json::object()}};
  for (const trace::Property& property : provenance.properties) {
    if (property.key.starts_with(kHashPrefix)) {
      json["sha256"][property.key.substr(kHashPrefix.size())] = property.value;
    } else {
      json.emplace(property.key, property.value);
    }
  }
  return json;
}

Json reproducibility_json(const Reproducibility& repeats) {
  return {{"status", name_of(repeats.status)},
          {"reason", text_or_null(repeats.detail)},
          {"runs", repeats.runs},
          {"input_bytes", repeats.input_bytes},
          {"output_bytes", repeats.output_bytes},
          {"reference", repeats.of_reference ? Json(name_of(*repeats.of_reference)) : Json()}};
}

Json workload_json(const Workload& workload) {
  return {{"key", workload.key},
          {"location", workload.location},
          {"reported_us", microseconds(workload.reported_us)},
          {"device_us", microseconds(workload.device_us)},
          {"outside_us", microseconds(workload.outside_us)},
          {"overlap", rounded(workload.overlap)},
          {"uploaded_bytes", std::llround(workload.uploaded_bytes)},
          {"downloaded_bytes", std::llround(workload.downloaded_bytes)},
          {"device_copied_bytes", std::llround(workload.device_copied_bytes)}};
}

Json change_json(const KernelChange& change) {
  const auto use_json = [](const KernelUse& use) {
    return Json{{"launches", rounded(use.launches)},
                {"device_us", microseconds(use.device_us)},
                {"grids", use.grids}};
  };
  return {{"name", change.name},
          {"change", name_of(change.kind)},
          {"baseline", use_json(change.baseline)},
          {"candidate", use_json(change.candidate)}};
}

Json comparison_json(const Comparison& comparison) {
  const auto pair_json = [](const BenchmarkPair& pair) {
    return Json{{"baseline", workload_json(pair.baseline)},
                {"candidate", workload_json(pair.candidate)},
                {"claimed_ratio", rounded(pair.claimed_ratio)},
                {"gain_outside", rounded(pair.gain_outside)},
                {"kernels", each(pair.kernels, change_json)}};
  };
  return {{"pairs", each(comparison.pairs, pair_json)},
          {"only_in_baseline", comparison.only_in_baseline},
          {"only_in_candidate", comparison.only_in_candidate},
          {"ratio", comparison.ratio ? rounded(comparison.ratio->value) : Json()},
          {"ratio_interval", interval_or_null(comparison.ratio.value_or(Speedup{}).interval)}};
}

}  // namespace

Json microseconds(std::optional<double> value) {
  return value ? Json(std::round(*value * 1000) / 1000) : Json();
}

Json rounded(std::optional<double> value) {
  return value ? Json(std::round(*value * 10'000) / 10'000) : Json();
}

Json interval_or_null(const std::optional<Speedup::Interval>& interval) {
  if (!interval) return {};
  return {{"low", rounded(interval->low)},
          {"high", rounded(interval->high)},
          {"confidence", rounded(interval->confidence)}};
}

Json frame_json(const SourceFrame& frame) {
  return {{"function", frame.function},
          {"file", frame.file},
          {"line", frame.line},
          {"module", frame.module},
          {"offset", frame.offset}};
}

Json report_json(const Report& report) {
  Json json{
      {"schema", kSchema},
      {"verdict", name_of(report.verdict)},
      {"causes", each(report.causes,
                      [](const Cause& cause) {
                        return Json{{"id", entry_of(cause.id).id}, {"message", cause.message}};
                      })},
      {"notes", report.notes},
      {"findings", Json::array()},
      {"suppressed", Json::array()},
      {"benchmarks", each(report.benchmarks, benchmark_json)},
      {"set_aside", each(report.set_aside, remark_json)},
      {"figures", report.figures},
      {"claims_us", each(report.claims_us, microseconds)},
      {"provenance", provenance_json(report.provenance)}};
  for (const Mistake& mistake : mistakes_of(report))
    json[mistake.finding->suppressed ? "suppressed" : "findings"].push_back(finding_json(mistake));
  if (report.command != Command::trace || report.comparison) {
    json["speedup"] = report.speedup ? rounded(report.speedup->value) : Json();
    json["speedup_interval"] = interval_or_null(report.speedup.value_or(Speedup{}).interval);
  }
  if (!report.explanations.empty()) json["explanations"] = each(report.explanations, remark_json);
  if (report.reproducibility)
    json["reproducibility"] = reproducibility_json(*report.reproducibility);
  if (report.command == Command::gate) json.update(gate_json(report));
  if (report.comparison) json["comparison"] = comparison_json(*report.comparison);
  return json;
}

std::string render_json(const Report& report) {
  // ASCII only, since it may be printed on a terminal.
  return report_json(report).dump(2, ' ', true, Json::error_handler_t::replace) + '\n';
}

}  // namespace gaia::cli
