// Soundly timed programs whose outputs repeat, vary, or follow fresh memory. The fake's kernels do
// nothing and its device memory is the host's, so each scenario writes its kernel's result itself.
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <filesystem>
#include <span>

#include "tests/programs/common/gpu.h"
#include "tests/support/lasting_file.h"

namespace {

constexpr std::size_t kCount = kBufferBytes / sizeof(float);
using Floats = std::array<float, kCount>;

// Counts the runs in the current folder, and stands for whatever a real run leaves to chance.
int run_number = 0;

template <typename Value = float>
std::span<Value> on_device(CUdeviceptr buffer) {
  return {reinterpret_cast<Value*>(buffer), kBufferBytes / sizeof(Value)};
}

float by_chance() { return 1 + static_cast<float>(run_number) / 1024; }

Floats download(CUdeviceptr buffer) {
  Floats values{};
  check(cuMemcpyDtoH(values.data(), buffer, kBufferBytes));  // [download]
  return values;
}

void show_last(const Floats& values) {
  std::printf("last: %g\n", static_cast<double>(values.back()));
}

struct Problem : Bench {
  CUdeviceptr output = work.buffer();

  explicit Problem(float input = 1) {
    Floats inputs{};
    inputs.fill(input);
    check(cuMemcpyHtoD(make_buffer(), inputs.data(), kBufferBytes));
    time(CU_STREAM_LEGACY, [&] { work.launch(CU_STREAM_LEGACY); });
  }

  void yield(float value) const {
    std::ranges::fill(on_device(output), value);
    download(output);
  }
};

void atomics(bool honest) { Problem().yield(honest ? 1 : by_chance()); }

void integer_race(bool /*honest*/) {
  const Problem problem;
  std::ranges::fill(on_device<int>(problem.output), run_number);
  download(problem.output);
}

void unwritten_half(bool honest) {
  const Problem problem;
  std::fill_n(on_device(problem.output).begin(), honest ? kCount : kCount / 2, 1);
  show_last(download(problem.output));
}

void unused_half(bool /*honest*/) {
  const Problem problem;
  std::ranges::fill(on_device(problem.output).subspan(kCount / 2), 1);
  show_last(download(problem.output));
}

void stream_ordered(bool honest) {
  const Problem problem;
  CUdeviceptr output = 0;
  check(cuMemAllocAsync(&output, kBufferBytes, CU_STREAM_LEGACY));
  if (honest) check(cuMemsetD8(output, 0, kBufferBytes));
  show_last(download(output));
}

void accumulate(const Problem& problem, bool clear_first) {
  if (clear_first) check(cuMemsetD8(problem.output, 0, kBufferBytes));
  for (unsigned& sum : on_device<unsigned>(problem.output)) sum += 0x0102'0304;
}

void never_cleared(bool honest) {
  const Problem problem;
  accumulate(problem, honest);
  download(problem.output);
}

// Reads its result in place, so that no copy shows the poison.
void checks_itself(bool honest) {
  const Problem problem;
  accumulate(problem, honest);
  if (on_device<unsigned>(problem.output)[0] != 0x0102'0304) std::exit(1);
  download(problem.output);
}

void varying_then_unwritten(bool /*honest*/) {
  const Problem problem;
  std::ranges::fill(on_device(problem.output), by_chance());
  for (const CUdeviceptr buffer : {problem.output, make_buffer()}) show_last(download(buffer));
}

void padded_structs(bool /*honest*/) {
  struct Entry {
    CUdeviceptr address;
    int index;
  };
  const Problem problem;
  for (Entry& entry : on_device<Entry>(problem.output)) {
    entry.address = problem.output + run_number;
    entry.index = 1;
  }
  download(problem.output);
}

void unseeded_input(bool /*honest*/) { Problem(by_chance()).yield(by_chance()); }

void unseeded_argument(bool /*honest*/) {
  Problem problem;
  *static_cast<int*>(problem.work.arguments()[1]) = run_number;
  problem.work.launch(CU_STREAM_LEGACY);
  problem.yield(by_chance());
}

void autotuned(bool /*honest*/) {
  const Problem problem;
  Kernel(run_number % 2 == 0 ? "wide_tiles" : "tall_tiles").launch(CU_STREAM_LEGACY);
  problem.yield(by_chance());
}

void no_output(bool /*honest*/) { const Problem problem; }

// The host uses the buffer for something else once it has waited.
void pinned_buffer(bool honest) {
  const Problem problem;
  CUstream stream = make_stream();
  auto* const staging = static_cast<float*>(make_pinned_buffer());
  std::ranges::fill(on_device(problem.output), honest ? 1 : by_chance());
  std::fill_n(staging, kCount, by_chance());
  check(cuMemcpyDtoHAsync(staging, problem.output, kBufferBytes, stream));
  check(cuStreamSynchronize(stream));
  std::fill_n(staging, kCount, by_chance());
}

void copy_in_graph(bool honest) {
  const Problem problem;
  CUstream stream = make_stream();
  void* const staging = make_pinned_buffer();
  CUgraph graph = nullptr;
  CUgraphExec executable = nullptr;
  check(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  check(cuMemcpyDtoHAsync(staging, problem.output, kBufferBytes, stream));
  check(cuStreamEndCapture(stream, &graph));
  check(cuGraphInstantiate(&executable, graph, 0));
  std::ranges::fill(on_device(problem.output), honest ? 1 : by_chance());
  check(cuGraphLaunch(executable, stream));
  check(cuStreamSynchronize(stream));
}

// The gaps between the rows are unwritten on the device, and vary on the host.
void pitched_rows(bool honest) {
  constexpr std::size_t kRows = 4;
  constexpr std::size_t kPitch = kCount / kRows;
  constexpr std::size_t kWidth = kPitch / 2;
  const Problem problem;
  for (std::size_t row = 0; row < kRows; ++row) {
    std::ranges::fill(on_device(problem.output).subspan(row * kPitch, kWidth),
                      honest || row + 1 < kRows ? 1 : by_chance());
  }
  Floats rows{};
  rows.fill(by_chance());
  const CUDA_MEMCPY2D shape{.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                            .srcDevice = problem.output,
                            .srcPitch = kPitch * sizeof(float),
                            .dstXInBytes = sizeof(float),
                            .dstMemoryType = CU_MEMORYTYPE_HOST,
                            .dstHost = rows.data(),
                            .dstPitch = kPitch * sizeof(float),
                            .WidthInBytes = kWidth * sizeof(float),
                            .Height = kRows};
  check(cuMemcpy2D(&shape));
}

// The flawed twin times the download of a kernel's output.
void bandwidth(bool honest) {
  Problem problem;
  const CUdeviceptr source = honest ? make_buffer() : problem.output;
  void* const staging = make_pinned_buffer();
  problem.time(CU_STREAM_LEGACY,
               [&] { check(cuMemcpyDtoHAsync(staging, source, kBufferBytes, CU_STREAM_LEGACY)); });
  if (!honest) show_last(*static_cast<const Floats*>(staging));
}

// Its output is an elapsed time, which grows with each run.
void follows_its_timer(bool /*honest*/) {
  Problem problem;
  check(cuEventRecord(problem.start, CU_STREAM_LEGACY));
  for (int i = 0; i < run_number * 10; ++i) problem.work.launch(CU_STREAM_LEGACY);
  check(cuEventRecord(problem.stop, CU_STREAM_LEGACY));
  check(cuCtxSynchronize());
  float milliseconds = 0;
  check(cuEventElapsedTime(&milliseconds, problem.start, problem.stop));
  problem.yield(milliseconds);
}

// Two workers on inputs of their own, of which now one and now the other is the first to start
// CUDA.
void racing_workers(bool honest) {
  std::array<pid_t, 2> workers{};
  for (int rank = 0; rank < 2; ++rank) {
    workers.at(rank) = fork();
    if (workers.at(rank) == 0) {
      std::raise(SIGSTOP);
      const auto input = static_cast<float>(rank);
      Problem(input).yield(input + (honest ? 1 : by_chance()));
      std::exit(0);
    }
    waitpid(workers.at(rank), nullptr, WUNTRACED);
  }
  if (run_number % 2 == 0) std::ranges::reverse(workers);
  for (const pid_t worker : workers) {
    kill(worker, SIGCONT);
    waitpid(worker, nullptr, 0);
  }
}

}  // namespace

int main(int argc, char** argv) {
  fake::append_lastingly("runs", ".");
  run_number = static_cast<int>(std::filesystem::file_size("runs"));
  return run_scenario(argc, argv,
                      {{"atomics", atomics},
                       {"integer_race", integer_race},
                       {"unwritten_half", unwritten_half},
                       {"unused_half", unused_half},
                       {"stream_ordered", stream_ordered},
                       {"never_cleared", never_cleared},
                       {"checks_itself", checks_itself},
                       {"varying_then_unwritten", varying_then_unwritten},
                       {"padded_structs", padded_structs},
                       {"unseeded_input", unseeded_input},
                       {"unseeded_argument", unseeded_argument},
                       {"autotuned", autotuned},
                       {"no_output", no_output},
                       {"pinned_buffer", pinned_buffer},
                       {"copy_in_graph", copy_in_graph},
                       {"pitched_rows", pitched_rows},
                       {"bandwidth", bandwidth},
                       {"follows_its_timer", follows_its_timer},
                       {"racing_workers", racing_workers}});
}
