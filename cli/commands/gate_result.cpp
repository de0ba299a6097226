#include "cli/commands/gate_result.h"

#include "cli/os/errors.h"
#include "trace/names.h"

namespace gaia::cli {
namespace {

using namespace analysis;

[[noreturn]] void malformed(const std::string& why) {
  throw Failure("the gate's result is malformed: " + why);
}

Severity severity_of(const std::string& name) {
  for (const Severity severity : {Severity::error, Severity::warning, Severity::note}) {
    if (name == name_of(severity)) return severity;
  }
  malformed("there is no severity '" + name + "'");
}

// A key that is missing or null gives an empty value.
template <class T>
T optional_field(const Json& object, const char* key) {
  return object.contains(key) && !object[key].is_null() ? object[key].get<T>() : T{};
}

Finding finding_of(const Json& json) {
  const auto text = [&](const char* key) { return optional_field<std::string>(json, key); };
  const std::optional<Rule> rule = find_rule(text("rule"));
  if (!rule) malformed("there is no rule '" + text("rule") + "'");
  Finding finding{.rule = *rule,
                  .severity = severity_of(text("severity")),
                  .message = text("message"),
                  .explanation = text("explanation"),
                  .fix = text("fix"),
                  .count = std::max<std::size_t>(1, optional_field<std::size_t>(json, "count")),
                  .stage = text("stage"),
                  .failure = text("failure"),
                  .output = text("output")};
  if (!text("file").empty()) {
    finding.sites.push_back(
        {"", {{text("function"), text("file"), optional_field<std::uint32_t>(json, "line")}}});
  }
  return finding;
}

std::optional<WindowOrder> order_of(const Json& timing, const char* worker) {
  const auto order = optional_field<Json>(timing, worker);
  if (order.is_null()) return std::nullopt;
  const std::size_t drained = order.at("drained");
  return WindowOrder{.pid = order.at("pid"),
                     .fenced = optional_field<std::size_t>(order, "fenced"),
                     .drained = drained,
                     .backlog = order.at("backlog"),
                     .kept_fenced = optional_field<std::size_t>(timing, "kept-fenced"),
                     .kept_drained = timing.value("kept-drained", drained),
                     .calls_in_drained = optional_field<std::size_t>(timing, "calls-in-drained")};
}

std::optional<double> optional_number(const Json& object, const char* key) {
  const auto number = optional_field<Json>(object, key);
  return number.is_null() ? std::nullopt : std::optional(number.get<double>());
}

std::optional<SpeedOfLight> speed_of_light_of(const Json& json) {
  if (json.is_null()) return std::nullopt;
  return SpeedOfLight{json.at("bytes"), json.at("operations"), json.at("memory-us"),
                      json.at("arithmetic-us")};
}

GateWorkload workload_of(const Json& json) {
  return {.name = json.at("name"),
          .description = json.at("description"),
          .status = json.at("status"),
          .absolute_error = optional_number(json, "absolute-error"),
          .relative_error = optional_number(json, "relative-error"),
          .speed_of_light = speed_of_light_of(optional_field<Json>(json, "speed-of-light"))};
}

GateResult result_of(const Json& json) {
  GateResult result{.notes = optional_field<std::vector<std::string>>(json, "notes"),
                    // Traces before format 3 hold only the latency.
                    .leads_with_latency = json.value("metric", "latency") == "latency",
                    .baseline_name = json.at("baseline"),
                    .defines_kernel = json.at("defines_kernel")};
  for (const Json& workload : optional_field<Json>(json, "workloads"))
    result.workloads.push_back(workload_of(workload));
  for (const Json& timing : timings_of(json)) {
    if (const std::optional<WindowOrder> candidate = order_of(timing, "candidate")) {
      result.timed.push_back({optional_field<std::size_t>(timing, "workload"), *candidate,
                              order_of(timing, "baseline")});
    }
  }
  for (const Json& check : json.at("checks")) {
    result.checks.push_back(
        {check.at("gate"), check.at("name"), check.at("status"), check.at("detail")});
  }
  for (const Json& finding : json.at("findings")) result.findings.push_back(finding_of(finding));
  for (const Json& cause : json.at("causes")) {
    const std::string name = cause.at("id");
    const std::optional<CauseId> id = find_cause(name);
    if (!id) malformed("there is no cause '" + name + "'");
    result.causes.push_back({*id, cause.at("message"), optional_field<bool>(cause, "retryable")});
  }
  const auto settings = optional_field<Json>(json, "settings");
  for (const auto& setting : settings.items())
    result.settings.push_back({setting.key(), setting.value()});
  return result;
}

}  // namespace

Json timings_of(const Json& result) {
  const auto timing = optional_field<Json>(result, "timing");
  if (timing.is_object()) return Json::array({timing});
  return timing.is_array() ? timing : Json::array();
}

GateResult read_gate_result(const Run& run) {
  const std::string* const text = run.attachment(trace::attachment::kGateResult);
  if (text == nullptr) malformed("it is missing");
  try {
    return result_of(Json::parse(*text));
  } catch (const Json::exception& error) {
    malformed(error.what());
  }
}

}  // namespace gaia::cli
