// libc's clocks. The driver, frameworks and Python's locks read them far more often than any
// benchmark does, so a read is classified by its caller before anything else is done.
#include <dlfcn.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <ctime>

#include "shim/experiments/host_fences.h"
#include "shim/os/libc_function.h"
#include "shim/os/loader.h"
#include "shim/os/stack_walk.h"
#include "shim/record/early_reads.h"
#include "shim/record/plan.h"
#include "shim/record/python.h"
#include "shim/record/recorder.h"
#include "trace/modules.h"

namespace gaia::shim {
namespace {

using Caller = ClockCaller;

constinit std::atomic<int (*)(clockid_t, timespec*)> libc_clock_gettime{nullptr};
constinit LibcFunction<int(timeval*, void*)> libc_gettimeofday("gettimeofday");
constinit LibcFunction<clock_t()> libc_clock("clock");
constinit LibcFunction<int(timespec*, int)> libc_timespec_get("timespec_get");

constinit LibcFunction<int(void*, void*, clockid_t, const timespec*)> libc_clockwait(
    "pthread_cond_clockwait");
constinit LibcFunction<int(void*, const timespec*)> libc_sem_timedwait("sem_timedwait");

// Not on first use: the look-up may allocate, and allocators read the clock.
[[gnu::constructor]] void find_clocks() {
  libc_gettimeofday.find();
  libc_clock.find();
  libc_timespec_get.find();
  libc_clockwait.find();
  libc_sem_timedwait.find();
  libc_clock_gettime = find_function<int (*)(clockid_t, timespec*)>(RTLD_NEXT, "clock_gettime");
}

Caller classify(const void* address) {
  if (is_in_interpreter(address)) return Caller::interpreter;
  const link_map* const module = link_map_at(address);
  if (module == nullptr) return Caller::user;
  if (is_in_shim(address)) return Caller::passes_through;
  const std::string_view path = module->l_name;
  switch (trace::module_role(path)) {
    case trace::ModuleRole::user:
      if (path.find("/lib-dynload/") != std::string_view::npos) return Caller::interpreter;
      return trace::is_installed_package(path) ? Caller::ignored : Caller::user;
    case trace::ModuleRole::system:
      return Caller::passes_through;
    default:
      return Caller::ignored;
  }
}

Caller caller_at(const void* address) {
  // Direct-mapped: the unload epoch, the address and the answer in one word.
  static constinit std::array<std::atomic<std::uint64_t>, 1024> cache{};
  const std::uint64_t epoch = unload_epoch.load(std::memory_order_relaxed);
  const std::uint64_t key = (epoch << 48 | reinterpret_cast<std::uintptr_t>(address)) << 3;
  std::atomic<std::uint64_t>& slot = cache[mix_hash(0, key) % cache.size()];
  std::uint64_t entry = slot.load(std::memory_order_relaxed);
  if ((entry & ~std::uint64_t{7}) != key) {
    entry = key | static_cast<std::uint64_t>(classify(address));
    slot.store(entry, std::memory_order_relaxed);
  }
  return static_cast<Caller>(entry & 7);
}

// std::chrono and omp_get_wtime read the clock for their own caller. A signal handler times
// nothing, and may have interrupted malloc: nothing is allocated or locked until that is ruled out.
[[gnu::noinline]] Caller walk_to_caller(std::uint64_t key, const void* floor) {
  constexpr std::size_t kMostPassingFrames = 9;
  std::array<ReturnSlot, kDeepestHandler> room{};
  const StackWalk walk = walk_stack(floor, room);
  if (walk.ends_at_signal) return Caller::ignored;

  Caller caller = Caller::passes_through;
  std::size_t depth = 0;
  while (caller == Caller::passes_through &&
         depth < std::min(kMostPassingFrames, walk.slots.size()))
    caller = caller_at(walk.slots[depth++].return_address);
  if (caller == Caller::passes_through) caller = Caller::ignored;
  with_recorder([&](Recorder& recorder) {
    const std::uint32_t epoch = unload_epoch.load(std::memory_order_relaxed);
    if (std::exchange(recorder.clock_callers_epoch, epoch) != epoch) recorder.clock_callers.clear();
    // The same code of the user's may also be called by a handler, so all its frames count.
    recorder.clock_callers.remember(key, caller,
                                    caller == Caller::user ? walk.slots : walk.slots.first(depth));
  });
  return caller;
}

// Whose read it is, where native code has made it.
[[gnu::noinline]] Caller native_caller(const void* return_address) {
  const void* const floor = __builtin_frame_address(0);
  const std::uint64_t key = mix_hash(mix_hash(0, reinterpret_cast<std::uintptr_t>(return_address)),
                                     reinterpret_cast<std::uintptr_t>(floor));
  const Recorder* const recorder = this_threads_recorder();
  Caller caller = Caller::unknown;
  if (recorder != nullptr &&
      recorder->clock_callers_epoch == unload_epoch.load(std::memory_order_relaxed))
    caller = recorder->clock_callers.find(key);
  if (caller == Caller::unknown) caller = walk_to_caller(key, floor);
  asm volatile("");  // no tail call: this frame marks the floor
  return caller;
}

trace::Clock kind_of(clockid_t clock) {
  if (clock == CLOCK_REALTIME) return trace::Clock::real_time;
  const bool cpu = clock == CLOCK_PROCESS_CPUTIME_ID || clock == CLOCK_THREAD_CPUTIME_ID;
  return cpu ? trace::Clock::cpu : trace::Clock::monotonic;
}

enum class ReadUse : std::uint8_t { none, timer, timer_or_deadline };

ReadUse use_of_read(clockid_t clock, std::int64_t reading_ns, const void* return_address) {
  // A coarse clock times no kernel.
  if (clock == CLOCK_MONOTONIC_COARSE || clock == CLOCK_REALTIME_COARSE || is_inside_shim())
    return ReadUse::none;
  if (!driver_started()) {
    if (reading_ns != 0 && (inside_python_timer() || !watches_python_timers())) {
      // Other steady clocks, such as the raw one, drift away from the trace's.
      const std::int64_t time_ns = clock == CLOCK_MONOTONIC ? reading_ns : monotonic_ns();
      keep_early_read({kind_of(clock), time_ns, reading_ns});
    }
    return ReadUse::none;
  }
  Caller caller = caller_at(return_address);
  if (caller != Caller::ignored && caller != Caller::interpreter)
    caller = native_caller(return_address);
  if (caller == Caller::ignored) return ReadUse::none;
  if (caller != Caller::interpreter || inside_python_timer()) return ReadUse::timer;
  // datetime.now() reads the real-time clock from outside the `time` module, and so may a lock.
  return clock == CLOCK_REALTIME && can_read_python() ? ReadUse::timer_or_deadline : ReadUse::none;
}

// `read` makes the real call, and gives its reading in nanoseconds, or 0.
[[gnu::always_inline]] inline void watch_read(clockid_t clock, const void* return_address,
                                              auto&& read) {
  std::int64_t reading_ns = read();
  const ReadUse use = use_of_read(clock, reading_ns, return_address);
  if (use == ReadUse::none) return;
  with_recorder([&](Recorder& recorder) {
    if (fencing && host_fences::before_mark(recorder)) reading_ns = read();
    use == ReadUse::timer ? recorder.write_clock_read(kind_of(clock), reading_ns)
                          : recorder.hold_clock_read(kind_of(clock), reading_ns);
  });
}

constexpr std::int64_t kSecondNs = 1'000'000'000;

std::int64_t nanoseconds_of(const timespec& time) { return time.tv_sec * kSecondNs + time.tv_nsec; }

}  // namespace

int real_clock_gettime(clockid_t clock, timespec* time) {
  if (const auto function = libc_clock_gettime.load(std::memory_order_relaxed)) [[likely]] {
    return function(clock, time);
  }
  return static_cast<int>(syscall(SYS_clock_gettime, clock, time));
}

GAIA_EXPORT int hooked_clock_gettime(clockid_t clock, timespec* time) asm("clock_gettime");
int hooked_clock_gettime(clockid_t clock, timespec* time) {
  int result = 0;
  watch_read(clock, __builtin_return_address(0), [&] {
    result = real_clock_gettime(clock, time);
    return result == 0 ? nanoseconds_of(*time) : 0;
  });
  return result;
}

GAIA_EXPORT int hooked_gettimeofday(timeval* time, void* zone) asm("gettimeofday");
int hooked_gettimeofday(timeval* time, void* zone) {
  int result = 0;
  watch_read(CLOCK_REALTIME, __builtin_return_address(0), [&] {
    result = libc_gettimeofday(time, zone);
    return result == 0 && time != nullptr ? nanoseconds_of({time->tv_sec, time->tv_usec * 1000})
                                          : 0;
  });
  return result;
}

GAIA_EXPORT clock_t hooked_clock() asm("clock");
clock_t hooked_clock() {
  clock_t ticks = 0;
  watch_read(CLOCK_PROCESS_CPUTIME_ID, __builtin_return_address(0), [&] {
    ticks = libc_clock();
    return ticks * (kSecondNs / CLOCKS_PER_SEC);
  });
  return ticks;
}

GAIA_EXPORT int hooked_timespec_get(timespec* time, int base) asm("timespec_get");
int hooked_timespec_get(timespec* time, int base) {
  int result = 0;
  watch_read(CLOCK_REALTIME, __builtin_return_address(0), [&] {
    result = libc_timespec_get(time, base);
    return result != 0 ? nanoseconds_of(*time) : 0;
  });
  return result;
}

GAIA_EXPORT int hooked_clockwait(void* condition, void* mutex, clockid_t clock,
                                 const timespec* deadline) asm("pthread_cond_clockwait");
int hooked_clockwait(void* condition, void* mutex, clockid_t clock, const timespec* deadline) {
  if (libc_clockwait.find() == nullptr) return ENOSYS;  // before glibc 2.30
  if (driver_started() && caller_at(__builtin_return_address(0)) == Caller::user) {
    with_recorder([](Recorder& recorder) { recorder.write_clock_read(trace::Clock::timed_wait); });
  }
  return libc_clockwait(condition, mutex, clock, deadline);
}

// A Python that was built without sem_clockwait takes a lock's deadline from the real-time clock.
GAIA_EXPORT int hooked_sem_timedwait(void* semaphore,
                                     const timespec* deadline) asm("sem_timedwait");
int hooked_sem_timedwait(void* semaphore, const timespec* deadline) {
  if (this_threads_recorder() != nullptr &&
      caller_at(__builtin_return_address(0)) == Caller::interpreter) {
    with_recorder([](Recorder& recorder) { recorder.drop_deadline_read(); });
  }
  return libc_sem_timedwait(semaphore, deadline);
}

}  // namespace gaia::shim
