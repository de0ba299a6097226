#include "cli/render/gate_json.h"

namespace gaia::cli {

using namespace analysis;

Json gate_json(const Report& report) {
  const Speedup speedup = report.speedup.value_or(Speedup{});
  const std::optional<GateTimes>& times = speedup.times;
  Json interval;
  if (speedup.interval) {
    interval = {{"low", rounded(speedup.interval->low)},
                {"high", rounded(speedup.interval->high)},
                {"confidence", rounded(speedup.interval->confidence)}};
  }
  Json settings = Json::object();
  for (const trace::Property& setting : report.settings) settings[setting.key] = setting.value;
  return {{"speedup_interval", interval},
          {"metric", !times ? Json() : Json(times->leads_with_latency ? "latency" : "device")},
          {"candidate_us", times ? microseconds(times->leading().candidate_us) : Json()},
          {"baseline_us", times ? microseconds(times->leading().baseline_us) : Json()},
          {"device_speedup", times && times->on_device ? rounded(times->on_device->ratio) : Json()},
          {"latency_speedup", times ? rounded(times->latency.ratio) : Json()},
          {"host_work_us", times ? microseconds(times->host_work_us) : Json()},
          {"launch_overhead", times && times->is_launch_overhead},
          {"retryable", report.verdict == Verdict::inconclusive &&
                            std::ranges::any_of(report.causes, &Cause::retryable)},
          {"checks", each(report.checks,
                          [](const GateCheck& check) {
                            return Json{{"gate", check.gate},
                                        {"name", check.name},
                                        {"status", check.status},
                                        {"detail", check.detail}};
                          })},
          {"settings", settings}};
}

}  // namespace gaia::cli
