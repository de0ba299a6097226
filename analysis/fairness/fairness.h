// A window can hold all its work, and still give a figure that misleads. Each check here looks at
// one benchmark whose order is sound, and gives a warning with the time that its cause accounts
// for.
#pragma once

#include <optional>
#include <vector>

#include "analysis/checks/check.h"

namespace gaia::analysis {

struct TypicalWindow {
  const Evidence& evidence;
  const Window& window;  // the one with the median time
  double reported_us;

  const Process& process = evidence.process;

  // All zeros where the trace does not say.
  [[nodiscard]] trace::Device device() const;
  // "2.1 ms of its 2.4 ms"
  [[nodiscard]] std::string share_text(double us) const;
};

using FairnessCheck = std::optional<Finding>(const TypicalWindow& typical);

FairnessCheck check_timed_set_up, check_earlier_work, check_timed_flush, check_uneven_waits,
    check_idle_device, check_undone_flush, check_cached_rate;

// A harness's estimates and warm-ups get none.
std::vector<Finding> check_fairness(const Evidence& evidence);

// Whether the program means this benchmark's figure, as far as that can be told.
bool is_meant(const Evidence& evidence, const Benchmark& benchmark);

}  // namespace gaia::analysis
