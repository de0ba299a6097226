#include "shim/record/early_reads.h"

#include <array>
#include <atomic>

#include "shim/record/recorder.h"

namespace gaia::shim {
namespace {

constexpr std::size_t kFirstReadsKept = 8;
constexpr std::size_t kLastReadsKept = 24;

// Threads that meet in one slot can only spoil that reading.
struct EarlySlot {
  std::atomic<trace::Clock> clock;
  std::atomic<std::int64_t> time_ns;
  std::atomic<std::int64_t> reading_ns;
};

constinit std::array<EarlySlot, kFirstReadsKept + kLastReadsKept> early_slots{};
constinit std::atomic<std::size_t> early_reads{0};

}  // namespace

void keep_early_read(const trace::EarlyRead& read) {
  // No locked increment: a program that never uses CUDA may read its clock in a hot loop.
  const std::size_t number = early_reads.load(std::memory_order_relaxed);
  early_reads.store(number + 1, std::memory_order_relaxed);
  EarlySlot& slot =
      early_slots[number < kFirstReadsKept ? number : kFirstReadsKept + number % kLastReadsKept];
  slot.clock.store(read.clock, std::memory_order_relaxed);
  slot.time_ns.store(read.time_ns, std::memory_order_relaxed);
  slot.reading_ns.store(read.reading_ns, std::memory_order_relaxed);
}

void write_early_reads(Recorder& recorder) {
  for (const EarlySlot& slot : early_slots) {
    if (slot.time_ns != 0)
      recorder.write(trace::EarlyRead{slot.clock, slot.time_ns, slot.reading_ns});
  }
}

}  // namespace gaia::shim
