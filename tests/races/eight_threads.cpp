// eight_threads recorder|planted: keeps the shim busy from many threads, under ThreadSanitizer.
// Its own atomics are relaxed, so that they order nothing that the shim should order itself.
#include <dlfcn.h>
#include <nvtx3/nvToolsExt.h>
#include <sys/time.h>

#include <atomic>
#include <barrier>
#include <chrono>
#include <string>
#include <thread>
#include <vector>

#include "tests/programs/common/gpu.h"
#include "tests/races/workload.h"

namespace {

constexpr auto kRelaxed = std::memory_order_relaxed;
constexpr int kLaunchesInBuffer = 32;

std::atomic<int> launches{0};

// Plays CUPTI's worker thread. This build of the shim does not hook dlsym, and so does not take the
// flushes for the program's.
void deliver_buffers(const std::stop_token& stop) {
  int (*flush)(unsigned) = nullptr;
  for (int delivered = 0; !stop.stop_requested(); std::this_thread::yield()) {
    if (launches.load(kRelaxed) < delivered + kLaunchesInBuffer) continue;
    if (flush == nullptr) {
      flush = reinterpret_cast<decltype(flush)>(
          dlsym(dlopen("libcupti.so.13", RTLD_NOW | RTLD_NOLOAD), "cuptiActivityFlushAll"));
    }
    delivered = launches.load(kRelaxed);
    expect(flush != nullptr && flush(0) == 0, "the shim collects activity");
  }
}

struct Lane {
  CUcontext context = use_device();
  Kernel kernel{"timed_kernel"};
  CUstream stream = make_stream();
  CUevent start = make_event(CU_EVENT_DEFAULT);
  CUevent stop = make_event(CU_EVENT_DEFAULT);
  void* result = make_pinned_buffer();
};

void time_window(Lane& lane, int number) {
  // Every thread is the first to use some names, and finds others there already.
  nvtxRangePushA(("window " + std::to_string(number)).c_str());
  const nvtxRangeId_t range = nvtxRangeStartA("timed");
  const auto began = std::chrono::steady_clock::now();
  check(cuEventRecord(lane.start, lane.stream));
  for (int i = 0; i < kLaunchesInWindow; ++i) {
    lane.kernel.launch(lane.stream);
    launches.fetch_add(1, kRelaxed);
  }
  check(cuEventRecord(lane.stop, lane.stream));
  check(cuEventSynchronize(lane.stop));
  expect(std::chrono::steady_clock::now() >= began, "time goes on");
  float milliseconds = 0;
  check(cuEventElapsedTime(&milliseconds, lane.start, lane.stop));
  nvtxRangeEnd(range);
  nvtxRangePop();
}

void live_briefly(Lane& lane, int generation) {
  check(cuCtxSetCurrent(lane.context));
  for (int i = 0; i < kWindowsInThread; ++i) time_window(lane, generation * kWindowsInThread + i);
  check(cuMemcpyDtoHAsync(lane.result, lane.kernel.buffer(), kBufferBytes, lane.stream));
  check(cuStreamSynchronize(lane.stream));
  timeval now{};
  expect(gettimeofday(&now, nullptr) == 0, "the time of day");
  // Empties every thread's caches of stacks and kernels.
  CUmodule module = nullptr;
  check(cuModuleLoadData(&module, ""));
  check(cuModuleUnload(module));
}

void drive_recorder() {
  // NVTX's own header races with itself where several threads make the first call.
  nvtxMarkA("begin");
  const std::jthread cupti(deliver_buffers);
  std::barrier all(kThreads);
  std::vector<std::jthread> threads(kThreads);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      all.arrive_and_wait();
      Lane lane;
      // CUPTI has started by now, and sees every kernel.
      all.arrive_and_wait();
      for (int generation = 0; generation < kGenerations; ++generation) {
        std::thread(live_briefly, std::ref(lane), generation).join();
      }
    });
  }
}

// Nothing but the fake driver's lock orders the two writes.
void plant_race() {
  static int unguarded = 0;
  CUcontext context = use_device();
  std::atomic<int> stage{0};
  const auto await = [&](int wanted) {
    while (stage.load(kRelaxed) != wanted) std::this_thread::yield();
  };
  const std::jthread other([&] {
    await(1);
    check(cuCtxSetCurrent(context));
    ++unguarded;
    stage.store(2, kRelaxed);
  });
  ++unguarded;
  check(cuCtxSetCurrent(context));
  stage.store(1, kRelaxed);
  await(2);
}

}  // namespace

int main(int argc, char** argv) {
  expect(argc == 2, "usage: eight_threads recorder|planted");
  std::puts("started");
  std::fflush(stdout);
  choose<void (*)()>(argv[1], {{"recorder", drive_recorder}, {"planted", plant_race}})();
}
