// The ways in which a harness marks, names and reports its windows: host clocks, NVTX ranges and
// printed figures. The tests find the lines that a report must name by the tags in square brackets.
#include <nvtx3/nvToolsExt.h>
#include <sys/time.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <ctime>
#include <string>
#include <thread>

#include "tests/programs/common/gpu.h"

namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

void sync_if(bool wanted) {
  if (wanted) check(cuCtxSynchronize());
}

template <typename Read>
void time_with(bool honest, const Read& read_clock) {
  Bench bench;
  for (int i = 0; i < kWindows; ++i) {
    read_clock();
    bench.work.launch(nullptr);  // [timed]
    sync_if(honest);
    read_clock();
  }
  check(cuCtxSynchronize());
}

void by_steady_clock(bool honest) { time_with(honest, Clock::now); }

void by_system_clock(bool honest) { time_with(honest, std::chrono::system_clock::now); }

void by_clock(bool honest) { time_with(honest, std::clock); }

void by_gettimeofday(bool honest) {
  timeval now{};
  time_with(honest, [&] { gettimeofday(&now, nullptr); });
}

void by_timespec_get(bool honest) {
  timespec now{};
  time_with(honest, [&] { std::timespec_get(&now, TIME_UTC); });
}

Clock::time_point tic_time;

[[gnu::noinline]] void tic() { tic_time = Clock::now(); }

[[gnu::noinline]] void toc() { expect(Clock::now() >= tic_time, "the clock is steady"); }

void tic_toc(bool honest) {
  Bench bench;
  for (int i = 0; i < kWindows; ++i) {
    tic();
    bench.work.launch(nullptr);
    sync_if(honest);
    toc();
  }
  check(cuCtxSynchronize());
}

// The flush lies between one pass's second read and the next one's first, and nothing waits for it.
void flush_between(bool honest) {
  Bench bench;
  for (int i = 0; i < kWindows; ++i) {
    Clock::now();
    bench.work.launch(nullptr);
    sync_if(honest);
    Clock::now();
    bench.backlog.launch(nullptr);
  }
  check(cuCtxSynchronize());
}

// Times the launch, and then the whole. The flawed twin syncs only once both are read.
void launch_and_total(bool honest) {
  Bench bench;
  for (int i = 0; i < kWindows; ++i) {
    Clock::now();
    bench.work.launch(nullptr);
    Clock::now();
    sync_if(honest);
    Clock::now();
    sync_if(!honest);
  }
}

// Each wait reads the clock for its deadline, with the launch outstanding.
void timed_waits(bool honest) {
  Bench bench;
  std::mutex mutex;
  std::condition_variable never_notified;
  std::unique_lock lock(mutex);
  for (int i = 0; i < kWindows; ++i) {
    never_notified.wait_for(lock, 1ms);
    bench.backlog.launch(nullptr);
    never_notified.wait_for(lock, 1ms);
  }
  check(cuCtxSynchronize());
  by_steady_clock(honest);
}

void spinning_thread(bool honest) {
  Bench bench;
  std::atomic<int> laps = 0;
  const std::jthread spinner([&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); ++laps) {
      const Clock::time_point began = Clock::now();
      while (Clock::now() - began < 100us) {
      }
    }
  });
  // However the threads are scheduled, the spinner's reads fall on both sides of each launch.
  const auto await_whole_lap = [&] {
    for (const int first = laps; laps < first + 2;) std::this_thread::yield();
  };
  for (int i = 0; i < kWindows; ++i) {
    Clock::now();
    await_whole_lap();
    bench.work.launch(nullptr);
    await_whole_lap();
    sync_if(honest);
    Clock::now();
  }
  check(cuCtxSynchronize());
}

// No timer at all. Neither twin waits for the work of the range called "load".
void pushed_ranges(bool honest) {
  Bench bench;
  nvtxRangePushA("load");
  bench.backlog.launch(nullptr);
  nvtxRangePop();
  for (int i = 0; i < kWindows; ++i) {
    nvtxRangePushA(("step " + std::to_string(i)).c_str());
    bench.work.launch(nullptr);
    sync_if(honest);
    nvtxRangePop();
  }
  check(cuCtxSynchronize());
}

void started_ranges(bool honest) {
  Bench bench;
  for (int i = 0; i < kWindows; ++i) {
    const nvtxRangeId_t range = nvtxRangeStartA("step");
    bench.work.launch(nullptr);
    sync_if(honest);
    nvtxRangeEnd(range);
  }
  check(cuCtxSynchronize());
}

// Two named benchmarks, of which only the candidate is ever flawed.
void comparison(bool honest) {
  Bench bench;
  Kernel reference("reference_kernel");
  nvtxRangePushA("whole run");
  nvtxRangePushA("the reference");
  bench.time(CU_STREAM_LEGACY, [&] { reference.launch(CU_STREAM_LEGACY); });
  nvtxRangePop();
  nvtxRangePushA("the candidate");
  bench.time_side_stream(honest);  // [candidate]
  nvtxRangePop();
  nvtxRangePop();
}

// The flush and the timed kernel are each launched by a lambda, and the flush is the larger.
void small_kernel(bool honest) {
  Bench bench;
  CUstream stream = honest ? CU_STREAM_LEGACY : make_stream();
  bench.time(CU_STREAM_LEGACY, [&] {
    check(cuLaunchKernel(bench.work.function(), 1, 1, 1, 64, 1, 1, 0, stream,
                         bench.work.arguments(), nullptr));
  });
}

// Prints each window's time in several forms. Only the flawed twin's last figure is false.
void printed_figures(bool honest) {
  constexpr double kBytes = 1e6;
  constexpr double kImpossibleMilliseconds = 1e-6;
  Bench bench;
  for (int i = 0; i < kWindows; ++i) {
    check(cuEventRecord(bench.start, nullptr));
    bench.work.launch(nullptr);
    check(cuEventRecord(bench.stop, nullptr));
    check(cuCtxSynchronize());
    float measured = 0;
    check(cuEventElapsedTime(&measured, bench.start, bench.stop));
    const double milliseconds = honest || i + 1 < kWindows ? measured : kImpossibleMilliseconds;
    std::printf("time: %.6f ms\n", milliseconds);
    std::printf("that is %.3f us\n", milliseconds * 1e3);
    std::printf("rate: %.6f GB/s\n", kBytes / milliseconds / 1e6);
  }
}

}  // namespace

// Optimised, the launch is a jump, and this function has no frame on the stack. cuLaunchKernelEx,
// because the arguments of cuLaunchKernel do not fit in registers.
[[gnu::noinline]] CUresult launch_last(const CUlaunchConfig& config, Kernel& kernel) {
  return cuLaunchKernelEx(&config, kernel.function(), kernel.arguments(), nullptr);  // [tail]
}

namespace {

void tail_call(bool honest) {
  Bench bench;
  CUstream side = make_stream();
  const CUlaunchConfig config{4, 1, 1, 64, 1, 1, 0, side};
  bench.time(CU_STREAM_LEGACY, [&] {
    if (honest) order(CU_STREAM_LEGACY, side);
    check(launch_last(config, bench.work));  // [caller]
    order(side, CU_STREAM_LEGACY);
  });
}

}  // namespace

int main(int argc, char** argv) {
  return run_scenario(argc, argv,
                      {{"steady_clock", by_steady_clock},
                       {"system_clock", by_system_clock},
                       {"clock", by_clock},
                       {"gettimeofday", by_gettimeofday},
                       {"timespec_get", by_timespec_get},
                       {"tic_toc", tic_toc},
                       {"flush_between", flush_between},
                       {"launch_and_total", launch_and_total},
                       {"timed_waits", timed_waits},
                       {"spinning_thread", spinning_thread},
                       {"pushed_ranges", pushed_ranges},
                       {"started_ranges", started_ranges},
                       {"comparison", comparison},
                       {"small_kernel", small_kernel},
                       {"printed_figures", printed_figures},
                       {"tail_call", tail_call}});
}
