// What the shim is to do to one of `verify`'s later runs, besides recording it. The launcher writes
// it to a file that kPlanVariable names. Calls are named by the fingerprints of their stacks.
// Plans never outlive the run, so this layout is free to change.
#pragma once

#include <cstdint>
#include <string>
#include <tuple>
#include <vector>

#include "trace/records.h"

namespace gaia::trace {

inline constexpr const char* kPlanVariable = "GAIA_TRACE_PLAN";

// The event windows that one pair of calls marks.
struct WindowPlan {
  Fingerprint start = 0;
  Fingerprint stop = 0;
  std::vector<Fingerprint> work;  // sorted: their own, as against a loader's or another window's
  static auto fields(auto& r) { return std::tie(r.start, r.stop, r.work); }
};

// What one call site's elapsed-time queries gave in the first run.
struct Replay {
  Fingerprint query = 0;
  std::vector<float> milliseconds;
  static auto fields(auto& r) { return std::tie(r.query, r.milliseconds); }
};

struct Plan {
  std::vector<WindowPlan> windows;
  std::vector<Fingerprint> host_starts;  // sorted: clock reads and ranges that wait for the device
  std::vector<Fingerprint> host_stops;

  // Where to keep what is copied, in files named by `payload_name`. Empty in a timed run, which
  // leaves everything below alone.
  std::string payload_folder;
  std::uint8_t poison = 0;  // fills fresh device memory
  bool finds_clock_kernels = false;
  std::vector<Replay> replays;

  static auto fields(auto& r) {
    return std::tie(r.windows, r.host_starts, r.host_stops, r.payload_folder, r.poison,
                    r.finds_clock_kernels, r.replays);
  }
};

inline std::string payload_name(const Payload& payload) {
  return std::to_string(payload.digest) + '-' + std::to_string(payload.bytes);
}

}  // namespace gaia::trace
