// The parts of a report that `gate` fills. `verify` and `compare` give a speed-up too.
#pragma once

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

// One set of sizes at which the problem was judged.
struct GateWorkload {
  std::string name;  // empty where the problem has only one
  std::string description;
  std::string status;                    // of its values: pass, fail, warn or skipped
  std::optional<double> absolute_error;  // the largest
  std::optional<double> relative_error;
  std::optional<Speedup> speedup;  // only with a `pass`, and if it was timed
};

struct GateCheck {
  int gate = 1;
  std::string name;
  std::string status;  // pass, fail, warn, waived or skipped
  std::string detail;
};

}  // namespace gaia::analysis
