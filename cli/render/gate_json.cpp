#include "cli/render/gate_json.h"

#include "analysis/report/gate_outcome.h"
#include "cli/render/feedback.h"

namespace gaia::cli {

namespace {

using namespace analysis;

template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

Json figures_json(const std::optional<Speedup>& measured) {
  const Speedup speedup = measured.value_or(Speedup{});
  const std::optional<GateTimes>& times = speedup.times;
  return {{"speedup_interval", interval_or_null(speedup.interval)},
          {"metric", !times ? Json() : Json(times->leads_with_latency ? "latency" : "device")},
          {"candidate_us", times ? microseconds(times->leading().candidate_us) : Json()},
          {"baseline_us", times ? microseconds(times->leading().baseline_us) : Json()},
          {"device_speedup", times && times->on_device ? rounded(times->on_device->ratio) : Json()},
          {"latency_speedup", times ? rounded(times->latency.ratio) : Json()},
          {"host_work_us", times ? microseconds(times->host_work_us) : Json()},
          {"launch_overhead", times && times->is_launch_overhead}};
}

Json light_json(const GateWorkload& workload) {
  if (!workload.speed_of_light) return {};
  const SpeedOfLight& light = *workload.speed_of_light;
  return {{"least_us", microseconds(light.least_us())},
          {"share", rounded(workload.share_of_light())},
          {"bound_by", light.is_bound_by_memory() ? "memory" : "arithmetic"},
          {"bytes", light.bytes},
          {"operations", light.operations}};
}

Json workload_json(const GateWorkload& workload) {
  Json json{{"name", workload.name},
            {"description", workload.description},
            {"status", workload.status},
            {"max_absolute_error", or_null(workload.absolute_error)},
            {"max_relative_error", or_null(workload.relative_error)},
            {"speedup", workload.speedup ? rounded(workload.speedup->value) : Json()}};
  json.update(figures_json(workload.speedup));
  json.erase("metric");
  json["speed_of_light"] = light_json(workload);
  return json;
}

}  // namespace

Json gate_json(const Report& report) {
  Json json = figures_json(report.speedup);
  const GateOutcome outcome = outcome_of(report);
  json["built"] = or_null(outcome.is_built);
  json["correct"] = or_null(outcome.is_correct);
  json["failure"] = outcome.failure.empty() ? Json() : Json(outcome.failure);
  json["max_absolute_error"] = or_null(outcome.absolute_error);
  json["max_relative_error"] = or_null(outcome.relative_error);
  json["feedback"] = feedback_on(report);
  json["retryable"] = report.verdict == Verdict::inconclusive &&
                      std::ranges::any_of(report.causes, &Cause::retryable);
  json["checks"] = each(report.checks, [](const GateCheck& check) {
    return Json{{"gate", check.gate},
                {"name", check.name},
                {"status", check.status},
                {"detail", check.detail}};
  });
  Json& settings = json["settings"] = Json::object();
  for (const trace::Property& setting : report.settings) settings[setting.key] = setting.value;
  if (!report.workloads.empty()) json["workloads"] = each(report.workloads, workload_json);
  return json;
}

}  // namespace gaia::cli
