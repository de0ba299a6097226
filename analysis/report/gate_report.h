// The parts of a report that `gate` fills. `verify` and `compare` give a speed-up too.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace gaia::analysis {

// Of one call of each.
struct CallTimes {
  double candidate_us = 0;
  double baseline_us = 0;
  double ratio = 0;
};

// What `gate` has measured. The speed-up is the ratio of one of the two.
struct GateTimes {
  bool leads_with_latency = false;
  std::optional<CallTimes> on_device;  // behind a backlog, with the host's work charged
  CallTimes latency;                   // back to back
  double host_work_us = 0;             // the candidate's
  bool is_launch_overhead = false;     // most of what the speed-up saves was the host's

  [[nodiscard]] CallTimes leading() const {
    return leads_with_latency ? latency : on_device.value_or(latency);
  }
};

struct Speedup {
  double value = 0;
  std::string baseline;
  struct Interval {
    double low = 0;
    double high = 0;
    double confidence = 0;
  };
  std::optional<Interval> interval;
  std::optional<GateTimes> times;
};

// The least time that the card allows for a call.
struct SpeedOfLight {
  std::uint64_t bytes = 0;  // that must be read or written
  double operations = 0;    // in the reference's products
  double memory_us = 0;
  double arithmetic_us = 0;

  [[nodiscard]] bool is_bound_by_memory() const { return memory_us >= arithmetic_us; }
  [[nodiscard]] double least_us() const { return is_bound_by_memory() ? memory_us : arithmetic_us; }
};

// One set of sizes at which the problem was judged.
struct GateWorkload {
  std::string name;  // empty where the problem has only one
  std::string description;
  std::string status;                    // of its values: pass, fail, warn or skipped
  std::optional<double> absolute_error;  // the largest
  std::optional<double> relative_error;
  std::optional<Speedup> speedup;  // only with a `pass`, and if it was timed
  std::optional<SpeedOfLight> speed_of_light;

  // The least time over the candidate's.
  [[nodiscard]] std::optional<double> share_of_light() const {
    if (!speed_of_light || !speedup || !speedup->times || !speedup->times->on_device)
      return std::nullopt;
    return speed_of_light->least_us() / speedup->times->on_device->candidate_us;
  }
};

struct GateCheck {
  int gate = 1;
  std::string name;
  std::string status;  // pass, fail, warn, waived or skipped
  std::string detail;
};

}  // namespace gaia::analysis
