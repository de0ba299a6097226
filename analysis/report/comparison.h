// The part of a report that `compare` adds. Amounts are those of one window.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "analysis/report/gate_report.h"
#include "trace/actions.h"

namespace gaia::analysis {

struct KernelUse {
  double launches = 0;
  std::optional<double> device_us;  // of all those launches
  std::set<trace::Dimensions> grids;
};

struct KernelChange {
  enum class Kind : std::uint8_t { gone, added, changed, same };
  Kind kind{};
  std::string name;
  KernelUse baseline;
  KernelUse candidate;
};

struct Workload {
  std::string key;
  std::string location;
  std::optional<double> reported_us;
  std::optional<double> device_us;
  std::optional<double>
      overlap;  // the work's device times added up, over the time it kept the device busy
  std::optional<double> outside_us;  // that the timer missed
  double uploaded_bytes = 0;
  double downloaded_bytes = 0;
  double device_copied_bytes = 0;
};

struct BenchmarkPair {
  Workload baseline;
  Workload candidate;
  std::optional<double> claimed_ratio;  // of the reported times, sound or not
  std::optional<double> gain_outside;  // the part of the claimed gain that the timer missed, 0 to 1
  std::vector<KernelChange> kernels;   // the greatest change in time first
};

struct Comparison {
  std::vector<BenchmarkPair> pairs;
  std::vector<std::string> only_in_baseline;  // keys
  std::vector<std::string> only_in_candidate;
  std::optional<Speedup> ratio;  // the speed-up, also where it is too low for a `pass`
};

const char* name_of(KernelChange::Kind kind);

}  // namespace gaia::analysis
