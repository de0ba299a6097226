// A host that waits by watching its own memory makes no call. The device's timestamps can show that
// it did wait, though they can never show that it did not.
#pragma once

#include "analysis/inference/windows.h"

namespace gaia::analysis {

struct PolledWait {
  enum class Seen : std::uint8_t {
    no,
    unknown,  // the host pauses, but there are no device times
    yes,
  };
  Seen seen{};
  OpId signal = kNoOp;  // the work that writes to the host's memory, in the last window
};

// Of a benchmark of clock windows that end with work outstanding.
PolledWait find_polled_wait(const Benchmark& benchmark);

}  // namespace gaia::analysis
