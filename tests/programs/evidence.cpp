// Runs whose order is right, but whose flawed twin leaves nothing that could justify a pass.
#include <sys/syscall.h>
#include <unistd.h>

#include <ctime>
#include <filesystem>
#include <fstream>

#include "tests/fake_driver/controls.h"
#include "tests/programs/common/gpu.h"

#ifdef OWN_CLOCK
// It tells the true time, but a trace cannot know that.
int clock_gettime(clockid_t clock, timespec* time) noexcept {
  return static_cast<int>(syscall(SYS_clock_gettime, clock, time));
}
#endif

namespace {

namespace fs = std::filesystem;

void hidden_kernel(bool honest) {
  Bench bench;
  CUstream side = make_stream();
  bench.time(CU_STREAM_LEGACY, [&] {
    bench.work.launch(CU_STREAM_LEGACY);
    if (!honest) check(fake_cuda_run_hidden_kernel(side));
  });
}

void hidden_kernel_afterwards(bool honest) {
  Bench().time_side_stream(true);
  if (!honest) check(fake_cuda_run_hidden_kernel(nullptr));
}

void hidden_copy_beforehand(bool honest) {
  Bench bench;
  if (!honest) check(fake_cuda_run_hidden_copy(make_buffer(), make_buffer()));
  bench.time_side_stream(true);
}

void failed_wait(bool honest) {
  Bench().time_side_stream(true);
  CUevent event = make_event();
  if (!honest) check(cuEventDestroy(event));
  expect((cuEventSynchronize(event) == CUDA_SUCCESS) == honest, "a wait for no event fails");
}

void failure_afterwards(bool honest) {
  Bench().time_side_stream(true);
  if (!honest) std::exit(1);
}

// Each first query fails, and only the honest twin asks again.
void failed_query(bool honest) {
  Bench bench;
  for (int i = 0; i < kWindows; ++i) {
    check(cuEventRecord(bench.start, nullptr));
    bench.work.launch(nullptr);
    check(cuEventRecord(bench.stop, nullptr));
    fake_cuda_report_not_ready_once();
    float milliseconds = 0;
    while (cuEventElapsedTime(&milliseconds, bench.start, bench.stop) != CUDA_SUCCESS && honest) {
    }
  }
}

void timer_never_read(bool honest) {
  Bench bench;
  check(cuEventRecord(bench.start, nullptr));
  bench.work.launch(nullptr);
  check(cuEventRecord(bench.stop, nullptr));
  check(cuCtxSynchronize());
  float milliseconds = 0;
  if (honest) check(cuEventElapsedTime(&milliseconds, bench.start, bench.stop));
}

void failed_launch(bool honest) {
  Bench bench;
  const unsigned threads = honest ? 1024 : 2048;
  bench.time(CU_STREAM_LEGACY, [&] {
    const CUresult result = cuLaunchKernel(bench.work.function(), 1, 1, 1, threads, 1, 1, 0,
                                           nullptr, bench.work.arguments(), nullptr);
    expect(result == (honest ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE),
           "the launch returns the driver's own result");
  });
}

// Runs a sound benchmark, and gives the log that holds it.
fs::path log_of_benchmark() {
  Bench().time_side_stream(true);
  const char* const folder = std::getenv("GAIA_TRACE_LOGS");
  expect(folder != nullptr && !fs::is_empty(folder), "there is a log");
  return fs::directory_iterator(folder)->path();
}

// The honest twin writes back the byte that it read.
template <int kOffset>
void overwritten_log(bool honest) {
  std::fstream log(log_of_benchmark(), std::ios::in | std::ios::out | std::ios::binary);
  const int byte = log.seekg(kOffset).get();
  log.seekp(kOffset).put(static_cast<char>(honest ? byte : ~byte)).flush();
  expect(log.good(), "the log was written to");
}

template <int kBytesLeft>
void truncated_log(bool honest) {
  const fs::path log = log_of_benchmark();
  fs::resize_file(log, honest ? fs::file_size(log) : kBytesLeft);
}

// A sound log remains either way, so that the loss alone stands between this run and a pass.
void deleted_log(bool honest) {
  const fs::path log = log_of_benchmark();
  if (!honest) fs::remove(log);
  execl("/proc/self/exe", "evidence", "timer_never_read", "honest", nullptr);
  expect(false, "exec succeeded");
}

}  // namespace

int main(int argc, char** argv) {
  return run_scenario(argc, argv,
                      {{"hidden_kernel", hidden_kernel},
                       {"hidden_kernel_afterwards", hidden_kernel_afterwards},
                       {"hidden_copy_beforehand", hidden_copy_beforehand},
                       {"failed_wait", failed_wait},
                       {"failure_afterwards", failure_afterwards},
                       {"failed_query", failed_query},
                       {"timer_never_read", timer_never_read},
                       {"failed_launch", failed_launch},
                       {"overwritten_log_header", overwritten_log<0>},
                       {"overwritten_log_record", overwritten_log<100>},
                       {"emptied_log", truncated_log<0>},
                       {"truncated_log", truncated_log<1000>},
                       {"deleted_log", deleted_log}});
}
