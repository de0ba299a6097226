#include "analysis/verdict/gate_speedup.h"

#include "analysis/inference/host_work.h"
#include "analysis/report/statistics.h"

namespace gaia::analysis {
namespace {

constexpr double kSmallestGain = 1.05;

// The times of windows that were made in turns.
struct PairedTimes {
  std::vector<double> candidate_us;
  std::vector<double> baseline_us;

  [[nodiscard]] std::optional<CallTimes> medians() const {
    const double ours = median(candidate_us).value_or(0);
    const double theirs = median(baseline_us).value_or(0);
    if (ours <= 0 || theirs <= 0) return std::nullopt;
    return CallTimes{ours, theirs, theirs / ours};
  }

  [[nodiscard]] std::vector<double> ratios() const {
    std::vector<double> all;
    for (std::size_t i = 0; i < std::min(candidate_us.size(), baseline_us.size()); ++i) {
      if (candidate_us[i] > 0) all.push_back(baseline_us[i] / candidate_us[i]);
    }
    return all;
  }

  // That of the pairs' median ratio, which need not be quite the ratio of the medians.
  [[nodiscard]] std::optional<Speedup::Interval> interval_round(double speedup) const {
    std::optional<Speedup::Interval> interval = median_interval(ratios());
    if (interval) {
      interval->low = std::min(interval->low, speedup);
      interval->high = std::max(interval->high, speedup);
    }
    return interval;
  }
};

double host_work_of(const WorkloadWindows& worker) {
  return hidden_host_work_us(
      *worker.process, worker.fenced.windows,
      worker.has_lead_ins ? worker.drained.windows : std::span<const Window>(),
      worker.calls_in_drained);
}

std::vector<double> charged_times_us(const Benchmark& benchmark, double charge_us) {
  std::vector<double> times = reported_times_us(benchmark);
  for (double& time : times) time += charge_us;
  return times;
}

std::vector<double> busy_times_us(const Benchmark& benchmark) {
  std::vector<double> times;
  for (const Window& window : benchmark.windows) {
    if (const auto time = busy_us(*benchmark.process, window.work)) times.push_back(*time);
  }
  return times;
}

double mean_of(std::span<const Speedup> workloads, auto&& figure) {
  std::vector<double> figures;
  for (const Speedup& workload : workloads) figures.push_back(figure(workload));
  return geometric_mean(figures);
}

CallTimes mean_times(std::span<const Speedup> workloads, auto&& times_of) {
  const auto mean = [&](double CallTimes::*figure) {
    return mean_of(workloads, [&](const Speedup& each) {
      return times_of(each.times.value_or(GateTimes{})).*figure;
    });
  };
  return {mean(&CallTimes::candidate_us), mean(&CallTimes::baseline_us), mean(&CallTimes::ratio)};
}

bool is_launch_overhead(const GateTimes& times) {
  if (!times.leads_with_latency || !times.on_device) return false;
  const auto saved_us = [](const CallTimes& each) { return each.baseline_us - each.candidate_us; };
  return times.latency.ratio >= kSmallestGain &&
         saved_us(*times.on_device) < saved_us(times.latency) / 2;
}

}  // namespace

std::optional<Speedup> measure_speedup(const WorkloadWindows& candidate,
                                       const WorkloadWindows& baseline, bool leads_with_latency) {
  if (!candidate.is_as_ordered || !baseline.is_as_ordered) return std::nullopt;
  const PairedTimes drained{reported_times_us(candidate.drained),
                            reported_times_us(baseline.drained)};
  // The baseline's host work counts only as far as the candidate does as much. An equal candidate
  // then reads 1, and none gains by the baseline's wrapper.
  const double host_work_us = host_work_of(candidate);
  const PairedTimes fenced{
      charged_times_us(candidate.fenced, host_work_us),
      charged_times_us(baseline.fenced, std::min(host_work_us, host_work_of(baseline)))};
  const PairedTimes& leading = leads_with_latency ? drained : fenced;
  const std::optional<CallTimes> latency = drained.medians();
  if (!latency || !leading.medians()) return std::nullopt;

  GateTimes times{leads_with_latency, fenced.medians(), *latency, host_work_us};
  // Traces before format 3 have no fenced windows behind a backlog, and keep the figure they gave.
  if (!times.on_device) {
    times.latency.ratio = median(drained.ratios()).value_or(latency->ratio);
    times.on_device =
        PairedTimes{busy_times_us(candidate.backlog), busy_times_us(baseline.backlog)}.medians();
  }
  const double value = times.leading().ratio;
  times.is_launch_overhead = is_launch_overhead(times);
  return Speedup{.value = value, .interval = leading.interval_round(value), .times = times};
}

Speedup mean_speedup(std::span<const Speedup> workloads) {
  if (workloads.size() == 1) return workloads.front();
  GateTimes times{
      .leads_with_latency = workloads.front().times.value_or(GateTimes{}).leads_with_latency,
      .on_device = mean_times(
          workloads, [](const GateTimes& each) { return each.on_device.value_or(each.latency); }),
      .latency = mean_times(workloads, [](const GateTimes& each) { return each.latency; })};
  for (const Speedup& workload : workloads) {
    times.host_work_us =
        std::max(times.host_work_us, workload.times.value_or(GateTimes{}).host_work_us);
  }
  times.is_launch_overhead = is_launch_overhead(times);
  return {.value = times.leading().ratio,
          .baseline = workloads.front().baseline,
          .interval = interval_of_mean(workloads),
          .times = times};
}

}  // namespace gaia::analysis
