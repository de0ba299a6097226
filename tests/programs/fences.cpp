// Windows that fences must close, leave alone, or give up on.
#include <atomic>
#include <chrono>
#include <thread>

#include "tests/programs/common/gpu.h"

namespace {

using Clock = std::chrono::steady_clock;

void read_timer(CUevent start, CUevent stop) {
  float milliseconds = 0;
  check(cuEventElapsedTime(&milliseconds, start, stop));
}

void four_streams(bool honest) {
  Bench bench;
  const std::array streams{make_stream(), make_stream(), make_stream(), make_stream()};
  bench.time(CU_STREAM_LEGACY, [&] {
    for (CUstream stream : streams) {
      if (honest) order(CU_STREAM_LEGACY, stream);
    }
    for (CUstream stream : streams) bench.work.launch(stream);
    for (CUstream stream : streams) {
      if (honest) order(stream, CU_STREAM_LEGACY);
    }
  });
}

// Each side stream is ordered only by way of the other.
void chained_streams(bool honest) {
  Bench bench;
  CUstream first = make_stream();
  CUstream second = make_stream();
  bench.time(CU_STREAM_LEGACY, [&] {
    order(CU_STREAM_LEGACY, first);
    bench.work.launch(first);
    order(first, second);
    bench.work.launch(second);
    order(honest ? second : first, CU_STREAM_LEGACY);
  });
}

void blocking_stream(bool honest) {
  Bench bench;
  CUstream side = honest ? make_blocking_stream() : make_stream();
  bench.time(CU_STREAM_LEGACY, [&] { bench.work.launch(side); });
}

// The second stream gets the handle of the first.
void short_lived_streams(bool honest) {
  Bench bench;
  bench.time(CU_STREAM_LEGACY, [&] {
    for (int i = 0; i < 2; ++i) {
      CUstream side = make_stream();
      if (honest) order(CU_STREAM_LEGACY, side);
      bench.work.launch(side);
      if (honest) order(side, CU_STREAM_LEGACY);
      check(cuStreamDestroy(side));
    }
  });
}

// One line records every mark, so the last opens a window that nothing closes.
void laps(bool honest) {
  Bench bench;
  CUstream timer = make_stream();
  CUstream side = make_stream();
  std::array<CUevent, kWindows + 1> marks{};
  for (CUevent& mark : marks) mark = make_event(CU_EVENT_DEFAULT);
  bench.backlog.launch(timer);
  for (CUevent mark : marks) {
    check(cuEventRecord(mark, timer));
    if (mark == marks.back()) break;
    order(timer, side);
    bench.work.launch(side);
    if (honest) order(side, timer);
  }
  check(cuCtxSynchronize());
  for (std::size_t i = 0; i < kWindows; ++i) read_timer(marks.at(i), marks.at(i + 1));
  check(cuStreamDestroy(timer));
  check(cuMemsetD8(bench.work.buffer(), 0, kBufferBytes));
}

// The windows overlap, and each times its own stream.
void timer_per_stream(bool /*honest*/) {
  struct Lane {
    CUstream stream = make_stream();
    CUevent start = make_event(CU_EVENT_DEFAULT);
    CUevent stop = make_event(CU_EVENT_DEFAULT);
  };
  Bench bench;
  const std::array<Lane, 2> lanes;
  for (int i = 0; i < kWindows; ++i) {
    for (const Lane& lane : lanes) check(cuEventRecord(lane.start, lane.stream));
    for (const Lane& lane : lanes) bench.work.launch(lane.stream);
    for (const Lane& lane : lanes) check(cuEventRecord(lane.stop, lane.stream));
    check(cuCtxSynchronize());
    for (const Lane& lane : lanes) read_timer(lane.start, lane.stop);
  }
}

// Each window uploads what the next one works on.
void prefetch(bool /*honest*/) {
  Bench bench;
  std::array<Kernel, 2> steps{Kernel("timed_kernel"), Kernel("timed_kernel")};
  CUstream loader = make_stream();
  void* const batch = make_pinned_buffer();
  std::size_t step = 0;
  bench.time(CU_STREAM_LEGACY, [&] {
    steps.at(step++ % 2).launch(CU_STREAM_LEGACY);
    check(cuMemcpyHtoDAsync(steps.at(step % 2).buffer(), batch, kBufferBytes, loader));
  });
}

// The same line launches the window's work and the captured kernel.
void capture_in_window(bool honest) {
  Bench bench;
  CUstream side = make_stream();
  CUstream captured = make_stream();
  bench.time(CU_STREAM_LEGACY, [&] {
    if (honest) order(CU_STREAM_LEGACY, side);
    check(cuStreamBeginCapture(captured, CU_STREAM_CAPTURE_MODE_RELAXED));
    for (CUstream stream : {captured, side}) bench.work.launch(stream);
    CUgraph graph = nullptr;
    check(cuStreamEndCapture(captured, &graph));
    if (honest) order(side, CU_STREAM_LEGACY);
  });
}

void clock_during_capture(bool /*honest*/) {
  Bench bench;
  CUstream stream = make_stream();
  CUstream captured = make_stream();
  check(cuStreamBeginCapture(captured, CU_STREAM_CAPTURE_MODE_RELAXED));
  for (int i = 0; i < kWindows; ++i) {
    Clock::now();
    bench.work.launch(stream);
    check(cuStreamSynchronize(stream));
    Clock::now();
  }
  CUgraph graph = nullptr;
  check(cuStreamEndCapture(captured, &graph));
}

void clock_in_event_window(bool /*honest*/) {
  Bench bench;
  CUstream side = make_stream();
  bench.time(CU_STREAM_LEGACY, [&] {
    order(CU_STREAM_LEGACY, side);
    Clock::now();
    bench.work.launch(side);
    check(cuStreamSynchronize(side));
    Clock::now();
  });
}

// Times a stream by the host's clock, while a kernel that is handed `buffer` runs on another.
void time_beside(Bench& bench, CUdeviceptr buffer, bool honest) {
  CUstream stream = make_stream();
  std::array<void*, 2> arguments{&buffer, bench.backlog.arguments()[1]};
  check(cuLaunchKernel(bench.backlog.function(), 1, 1, 1, 1, 1, 1, 0, make_stream(),
                       arguments.data(), nullptr));
  for (int i = 0; i < kWindows; ++i) {
    Clock::now();
    bench.work.launch(stream);
    if (honest) check(cuStreamSynchronize(stream));
    Clock::now();
  }
  check(cuCtxSynchronize());
}

void beside_other_work(bool honest) {
  Bench bench;
  time_beside(bench, make_buffer(), honest);
}

void beside_spinning_kernel(bool honest) {
  Bench bench;
  time_beside(bench, address_of(make_pinned_buffer()), honest);
}

// The flawed twin's thread launches only once the window is closed.
void late_thread(bool honest) {
  Bench bench;
  bench.repeat([&] {
    std::atomic<bool> may_launch = honest;
    check(cuEventRecord(bench.start, CU_STREAM_LEGACY));
    std::thread helper([&] {
      may_launch.wait(false);
      use_device();
      bench.work.launch(CU_STREAM_LEGACY);
    });
    if (honest) helper.join();
    check(cuEventRecord(bench.stop, CU_STREAM_LEGACY));
    may_launch = true;
    may_launch.notify_one();
    if (!honest) helper.join();
  });
}

}  // namespace

int main(int argc, char** argv) {
  return run_scenario(argc, argv,
                      {{"four_streams", four_streams},
                       {"chained_streams", chained_streams},
                       {"blocking_stream", blocking_stream},
                       {"short_lived_streams", short_lived_streams},
                       {"laps", laps},
                       {"timer_per_stream", timer_per_stream},
                       {"prefetch", prefetch},
                       {"capture_in_window", capture_in_window},
                       {"clock_during_capture", clock_during_capture},
                       {"clock_in_event_window", clock_in_event_window},
                       {"beside_other_work", beside_other_work},
                       {"beside_spinning_kernel", beside_spinning_kernel},
                       {"late_thread", late_thread}});
}
