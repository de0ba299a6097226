// Work that other threads submit while the main thread holds the timer.
#include <barrier>
#include <thread>

#include "tests/programs/common/gpu.h"

namespace {

constexpr int kWorkers = 4;
constexpr int kLaunchesPerWindow = 200;

void work_on(Bench& bench, CUstream stream, bool join) {
  check(cuStreamWaitEvent(stream, bench.start, 0));
  for (int i = 0; i < kLaunchesPerWindow; ++i) bench.work.launch(stream);
  if (join) order(stream, CU_STREAM_LEGACY);
}

// In both scenarios the flawed twin's last worker does not join its stream.
void fresh_threads(bool honest) {
  Bench bench;
  bench.time(CU_STREAM_LEGACY, [&] {
    std::array<std::jthread, kWorkers> workers;
    for (std::jthread& worker : workers) {
      worker = std::jthread([&bench, join = honest || &worker != &workers.back()] {
        use_device();
        work_on(bench, make_stream(), join);
      });
    }
  });
}

void thread_pool(bool honest) {
  Bench bench;
  std::barrier everyone(kWorkers + 1);
  std::array<std::jthread, kWorkers> workers;
  for (std::jthread& worker : workers) {
    worker = std::jthread([&, join = honest || &worker != &workers.back()] {
      use_device();
      CUstream stream = make_stream();
      for (int i = 0; i < kWindows; ++i) {
        everyone.arrive_and_wait();
        work_on(bench, stream, join);
        everyone.arrive_and_wait();
      }
    });
  }
  bench.time(CU_STREAM_LEGACY, [&] {
    everyone.arrive_and_wait();
    everyone.arrive_and_wait();
  });
}

}  // namespace

int main(int argc, char** argv) {
  return run_scenario(argc, argv, {{"fresh_threads", fresh_threads}, {"thread_pool", thread_pool}});
}
