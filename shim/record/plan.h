// The plan of this run (trace/plan.h). An ordinary run has none, and is only watched.
#pragma once

#include <atomic>

#include "trace/plan.h"

namespace gaia::shim {

// The hooks test these, so that an ordinary run pays for nothing else.
inline constinit std::atomic<bool> fencing{false};  // or stirring, or rewinding
inline constinit std::atomic<bool> watching_data{false};
// The byte with which `gate`'s harness wants new device memory filled.
inline constexpr int kNoPoison = -1;
inline constinit std::atomic<int> allocation_poison{kNoPoison};

inline bool poisoning() { return watching_data || allocation_poison != kNoPoison; }

const trace::Plan& plan();

// Called before the first hook records anything. Throws where the file cannot be read.
void load_plan(const char* path);

}  // namespace gaia::shim
