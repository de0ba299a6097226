#pragma once

#include <cstdint>
#include <string>

#include "trace/records.h"

namespace gaia::trace {

// The value of a `records_lost` notice. A release that does not know one still gives no pass.
enum class Loss : std::uint8_t {
  damage,
  size_limit,
  interruption,  // someone asked gaia-trace to stop
  unfinished,    // gaia-trace itself ended early
};

inline Notice loss_notice(Loss loss, std::string why) {
  return {NoticeKind::records_lost, static_cast<std::uint64_t>(loss), std::move(why)};
}

}  // namespace gaia::trace
