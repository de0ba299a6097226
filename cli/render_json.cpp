#include <cmath>
#include <nlohmann/json.hpp>

#include "cli/render.h"

namespace gaia::cli {
namespace {

using namespace analysis;
using Json = nlohmann::ordered_json;

constexpr int kSchema = 1;

Json each(const auto& items, auto&& convert) {
  Json array = Json::array();
  for (const auto& item : items) array.push_back(convert(item));
  return array;
}

// To the nanosecond.
Json microseconds(std::optional<double> value) {
  return value ? Json(std::round(*value * 1000) / 1000) : Json();
}

Json frame_json(const SourceFrame& frame) {
  return {{"function", frame.function},
          {"file", frame.file},
          {"line", frame.line},
          {"module", frame.module},
          {"offset", frame.offset}};
}

Json site_json(const Site& site) {
  return {{"description", site.description}, {"stack", each(site.stack, frame_json)}};
}

Json finding_json(const Finding& finding) {
  return {{"rule", text_of(finding.rule).id},
          {"severity", name_of(finding.severity)},
          {"message", finding.message},
          {"explanation", finding.explanation},
          {"fix", finding.fix},
          {"count", finding.count},
          {"benchmark", finding.benchmark ? Json(*finding.benchmark) : Json()},
          {"stack",
           finding.sites.empty() ? Json::array() : each(finding.sites.front().stack, frame_json)},
          {"sites", each(finding.sites, site_json)}};
}

Json kernel_json(const KernelSummary& kernel) {
  return {{"name", kernel.name},
          {"launches", kernel.launches},
          {"device_us", microseconds(kernel.device_us)}};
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
          {"library", benchmark.by_library},
          {"judged", benchmark.judged},
          {"claimed", benchmark.claimed},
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

}  // namespace

std::string render_json(const Report& report) {
  Json json{{"schema", kSchema},
            {"verdict", name_of(report.verdict)},
            {"causes", each(report.causes,
                            [](const Cause& cause) {
                              return Json{{"id", cause.id}, {"message", cause.message}};
                            })},
            {"notes", report.notes},
            {"findings", Json::array()},
            {"suppressed", Json::array()},
            {"benchmarks", each(report.benchmarks, benchmark_json)},
            {"claims_us", each(report.claims_us, microseconds)},
            {"provenance", provenance_json(report.provenance)}};
  for (const Finding& finding : report.findings) {
    json[finding.suppressed ? "suppressed" : "findings"].push_back(finding_json(finding));
  }
  // ASCII only, since it may be printed on a terminal.
  return json.dump(2, ' ', true, Json::error_handler_t::replace) + '\n';
}

}  // namespace gaia::cli
