#pragma once

#include <algorithm>
#include <cstdint>
#include <ctime>

namespace gaia::shim {

// libc's clock_gettime, not the shim's hook.
int real_clock_gettime(clockid_t clock, timespec* time);

inline std::int64_t read_clock_ns(clockid_t clock) {
  timespec time{};
  real_clock_gettime(clock, &time);
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

inline std::int64_t monotonic_ns() { return read_clock_ns(CLOCK_MONOTONIC); }

// One thread's CLOCK_MONOTONIC at a fraction of the cost: for a short while after each real read it
// counts processor ticks. Where those jump, as between cores out of step, it reads the clock again.
class FastClock {
 public:
  std::int64_t now_ns() {
    const std::uint64_t ticks = __builtin_ia32_rdtsc() - base_ticks_;
    const std::int64_t now =
        ticks < trusted_ticks_
            ? base_ns_ + static_cast<std::int64_t>(static_cast<double>(ticks) * ns_per_tick_)
            : synchronize();
    return latest_ns_ = std::max(latest_ns_, now);
  }

 private:
  static constexpr std::uint64_t kTrustedTicks = 500'000;
  static constexpr std::int64_t kCalibrationNs = 20'000'000;

  std::int64_t synchronize() {
    base_ns_ = monotonic_ns();
    base_ticks_ = __builtin_ia32_rdtsc();
    if (base_ns_ - first_ns_ >= kCalibrationNs && base_ticks_ > first_ticks_) {
      ns_per_tick_ = static_cast<double>(base_ns_ - first_ns_) /
                     static_cast<double>(base_ticks_ - first_ticks_);
      trusted_ticks_ = kTrustedTicks;
    }
    return base_ns_;
  }

  std::int64_t first_ns_ = monotonic_ns();
  std::uint64_t first_ticks_ = __builtin_ia32_rdtsc();
  std::int64_t base_ns_ = 0;
  std::uint64_t base_ticks_ = 0;
  std::uint64_t trusted_ticks_ = 0;
  double ns_per_tick_ = 0;
  std::int64_t latest_ns_ = 0;
};

}  // namespace gaia::shim
