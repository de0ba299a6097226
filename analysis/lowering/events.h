#pragma once

#include <optional>
#include <unordered_map>

#include "analysis/model/model.h"

namespace gaia::analysis {

struct Event {
  OpId record = kNoOp;  // the latest; an event that was never recorded is empty
  bool can_time = true;
  bool is_read = false;  // the time of that record was asked for
  // The wait may mean more than `record`: another process records it, or a running kernel does.
  bool shared = false;
  bool fires_early = false;
  std::optional<std::size_t> capture;  // set where the latest record was captured

  void recorded_by(OpId op) { *this = {.record = op, .can_time = can_time, .shared = shared}; }
  [[nodiscard]] OpKind wait_kind() const {
    return shared || fires_early ? OpKind::blind_wait : OpKind::step;
  }
};

using Events = std::unordered_map<trace::Handle, Event>;

}  // namespace gaia::analysis
