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

// The nth call from a stack, counted from 0 in each process. Captured calls do not count.
struct Turn {
  Fingerprint site = 0;
  std::uint64_t number = 0;
  static auto fields(auto& r) { return std::tie(r.site, r.number); }
  auto operator<=>(const Turn&) const = default;
};

// One window, round which the device's memory is stirred and then compared.
struct StirPlan {
  Stirred result;  // with the counts still 0
  Turn start;
  Fingerprint stop = 0;
  static auto fields(auto& r) { return std::tie(r.result, r.start, r.stop); }
};

// The pieces are saved before the launch `first`, and put back before each of `again`.
struct RewindPlan {
  Turn first;
  std::vector<Turn> again;
  std::vector<Piece> pieces;
  static auto fields(auto& r) { return std::tie(r.first, r.again, r.pieces); }
};

struct Plan {
  std::vector<WindowPlan> windows;
  std::vector<Fingerprint> host_starts;  // sorted: clock reads and ranges that wait for the device
  std::vector<Fingerprint> host_stops;

  // Where to keep what is copied, in files named by `payload_name`. Empty unless the run is one
  // over poisoned memory.
  std::string payload_folder;
  std::uint8_t poison = 0;  // fills fresh device memory
  bool finds_clock_kernels = false;
  std::vector<Replay> replays;

  // A run with any of these is good for nothing else.
  std::vector<StirPlan> stirs;
  bool ends_after_stirs = false;
  std::vector<RewindPlan> rewinds;

  static auto fields(auto& r) {
    return std::tie(r.windows, r.host_starts, r.host_stops, r.payload_folder, r.poison,
                    r.finds_clock_kernels, r.replays, r.stirs, r.ends_after_stirs, r.rewinds);
  }
};

// A folder in which each process notes the files that it is about to change (trace/file_notes.h).
inline constexpr const char* kFileNotesVariable = "GAIA_TRACE_FILE_NOTES";

inline std::string payload_name(const Payload& payload) {
  return std::to_string(payload.digest) + '-' + std::to_string(payload.bytes);
}

}  // namespace gaia::trace
