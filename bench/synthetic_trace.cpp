// Writes the trace of a made-up program of any size, for timing `analyze`.
//
//   synthetic-trace SHAPE LAUNCHES light|cupti FILE
//
// Prints the number of records. Times jitter as real ones do, so that the file is as hard to
// unpack.
#include <fstream>
#include <iostream>
#include <map>
#include <random>
#include <string>
#include <vector>

#include "trace/trace_file.h"

namespace {

using namespace gaia::trace;

constexpr Handle kContext = 0x5600'0000'1000;
constexpr Handle kStart = 0x5600'0000'2000;
constexpr Handle kStop = 0x5600'0000'3000;
constexpr Handle kJoin = 0x5600'0000'4000;
constexpr Handle kFirstStream = 0x5600'0001'0000;
constexpr Address kBuffers = 0x7f00'0000'0000;
constexpr std::uint32_t kKernels = 10;
constexpr std::uint32_t kStreams = 1000;
constexpr std::uint32_t kLaunchesInLoop = 500;
constexpr std::uint64_t kWindows = 100'000;
constexpr std::uint64_t kBenchmarks = 1000;

class Program {
 public:
  Program(std::ostream& file, bool with_cupti) : writer_(file), with_cupti_(with_cupti) {
    write(RunBegin{.role = "trace", .command = {"synthetic"}});
    write(ProcessBegin{.pid = 1});
    write(Thread{.id = 1, .os_id = 1});
    write(Notice{NoticeKind::driver_started, 13000});
    if (with_cupti) write(Notice{NoticeKind::cupti_started});
    for (std::uint32_t i = 0; i < kKernels; ++i) kernels_.push_back(text("k" + std::to_string(i)));
    call(ContextCreate{kContext});
    call(Allocate{kBuffers, 1U << 30});
    call(EventCreate{kStart});
    call(EventCreate{kStop});
    call(EventCreate{kJoin, 2});
  }

  // The caller's line stands for the program's.
  void call(Action action, std::uint32_t line = __builtin_LINE()) {
    const std::uint64_t cpu_ns = 100 + random_() % 64;
    const std::uint64_t duration_ns = 3500 + random_() % 512;
    const StackId stack = stack_at(line);
    write(Call{{entry_ += 2, 1, time_ns_, duration_ns, cpu_ns, thread, kContext, {}, 0, stack},
               std::move(action)});
    time_ns_ += static_cast<std::int64_t>(duration_ns + cpu_ns);
  }

  void launch(Handle stream, std::uint32_t line = __builtin_LINE()) {
    const auto kernel = static_cast<std::uint32_t>(launches++ % kKernels);
    const Address input = kBuffers + (Address{kernel} << 20);
    if (with_cupti_) ran_.push_back({time_ns_, kernel, blocks});
    call(Launch{stream, kernels_[kernel], {blocks, 1, 1}, {256, 1, 1}, 0, {input, input + 4096}},
         line);
  }

  void create_streams(bool non_blocking) {
    for (Handle i = 0; i < kStreams; ++i) call(StreamCreate{kFirstStream + i, non_blocking});
  }

  void time_with_events(auto&& body) {
    call(EventRecord{kLegacyStream, kStart});
    body();
    call(EventRecord{kLegacyStream, kStop});
    call(Synchronize{ObjectKind::event, kStop});
    call(ElapsedTime{kStart, kStop, 0.05F});
  }

  // Gives the number of records.
  std::uint64_t finish() {
    std::int64_t correlation = 0;
    for (const Ran& ran : ran_) {
      write(Activity{.correlation = ++correlation,
                     .start_ns = ran.time_ns + 5000,
                     .duration_ns = 1200 + 32 * (random_() % 8),
                     .timed = true,
                     .kernel = kernels_[ran.kernel],
                     .grid = {ran.blocks, 1, 1}});
    }
    write(Notice{NoticeKind::exited});
    write(ProcessEnd{});
    write(RunEnd{});
    writer_.finish();
    return records_;
  }

  std::uint64_t launches = 0;
  std::uint32_t blocks = 64;
  std::uint32_t thread = 1;

 private:
  struct Ran {
    std::int64_t time_ns;
    std::uint32_t kernel;
    std::uint32_t blocks;
  };

  void write(Record record) {
    ++records_;
    writer_.write(std::move(record));
  }

  TextId text(const std::string& value) {
    const auto [slot, is_new] = texts_.try_emplace(value, static_cast<TextId>(texts_.size() + 1));
    if (is_new) write(Text{slot->second, value});
    return slot->second;
  }

  StackId stack_at(std::uint32_t line) {
    const auto [slot, is_new] = stacks_.try_emplace(line, static_cast<StackId>(stacks_.size() + 1));
    if (is_new) {
      const auto frame = [&](const char* function, std::uint32_t at) {
        return Frame{FrameKind::native, text(function), text("bench.cu"), at, text("bench"), at};
      };
      write(Stack{slot->second, {frame("benchmark", line), frame("main", 1)}, line});
    }
    return slot->second;
  }

  TraceWriter writer_;
  bool with_cupti_;
  std::mt19937_64 random_{1};  // NOLINT(cert-msc32-c,cert-msc51-cpp): the same trace every time
  std::map<std::string, TextId> texts_;
  std::map<std::uint32_t, StackId> stacks_;
  std::vector<TextId> kernels_;
  std::vector<Ran> ran_;
  std::uint64_t records_ = 0;
  std::uint64_t entry_ = 0;
  std::int64_t time_ns_ = 0;
};

void launch_loop(Program& program, std::uint64_t launches) {
  while (program.launches < launches) {
    program.call(ClockRead{});
    for (std::uint32_t i = 0; i < kLaunchesInLoop; ++i) program.launch(kLegacyStream);
    program.call(Synchronize{ObjectKind::context, kContext});
    program.call(ClockRead{});
  }
}

void event_windows(Program& program, std::uint64_t windows, std::uint64_t launches_in_each) {
  for (std::uint64_t window = 0; window < windows; ++window) {
    program.time_with_events([&] {
      for (std::uint64_t i = 0; i < launches_in_each; ++i) program.launch(kLegacyStream);
    });
  }
}

void clock_windows(Program& program, std::uint64_t launches) {
  for (std::uint64_t window = 0; window < kWindows; ++window) {
    program.call(ClockRead{});
    for (std::uint64_t i = 0; i < launches / kWindows; ++i) program.launch(kLegacyStream);
    program.call(Synchronize{ObjectKind::context, kContext});
    program.call(ClockRead{});
  }
}

// Each window gives one launch to each stream, behind a flush.
void fork_and_join(Program& program, std::uint64_t launches, bool forks) {
  program.create_streams(true);
  while (program.launches < launches) {
    program.call(Fill{kLegacyStream, kBuffers + (1U << 29), 1U << 28, Memory::device, true});
    program.time_with_events([&] {
      for (Handle stream = kFirstStream; stream < kFirstStream + kStreams; ++stream) {
        if (forks) program.call(EventWait{stream, kStart});
        program.launch(stream);
        program.call(EventRecord{stream, kJoin});
        program.call(EventWait{kLegacyStream, kJoin});
      }
    });
  }
}

void blocking_streams(Program& program, std::uint64_t launches) {
  program.create_streams(false);
  while (program.launches < launches) {
    program.time_with_events([&] {
      for (Handle i = 0; i < kStreams; ++i) program.launch(kFirstStream + i);
    });
  }
}

void unjoined_stream(Program& program, std::uint64_t launches) {
  program.call(StreamCreate{kFirstStream, true});
  program.time_with_events([&] {
    while (program.launches < launches) program.launch(kFirstStream);
  });
}

// A benchmark for each problem size, after another thread has set something up.
void sweep(Program& program, std::uint64_t launches) {
  program.thread = 2;
  program.launch(kLegacyStream);
  program.thread = 1;
  for (std::uint64_t i = 0; i < kBenchmarks; ++i, ++program.blocks) {
    event_windows(program, launches / kBenchmarks / kKernels, kKernels);
  }
}

const std::map<std::string, void (*)(Program&, std::uint64_t)>& shapes() {
  static const std::map<std::string, void (*)(Program&, std::uint64_t)> by_name{
      {"loop", launch_loop},
      {"one-window", [](Program& p, std::uint64_t n) { event_windows(p, 1, n); }},
      {"event-windows",
       [](Program& p, std::uint64_t n) { event_windows(p, kWindows, n / kWindows); }},
      {"tiny-windows", [](Program& p, std::uint64_t n) { event_windows(p, n, 1); }},
      {"clock-windows", clock_windows},
      {"joined-streams", [](Program& p, std::uint64_t n) { fork_and_join(p, n, true); }},
      {"early-streams", [](Program& p, std::uint64_t n) { fork_and_join(p, n, false); }},
      {"blocking-streams", blocking_streams},
      {"unjoined-stream", unjoined_stream},
      {"sweep", sweep}};
  return by_name;
}

}  // namespace

int main(int count, char** words) try {
  const std::vector<std::string> arguments(words + 1, words + count);
  if (arguments.size() != 4 || !shapes().contains(arguments[0])) {
    std::cerr << "usage: synthetic-trace SHAPE LAUNCHES light|cupti FILE\nshapes:";
    for (const auto& shape : shapes()) std::cerr << ' ' << shape.first;
    std::cerr << '\n';
    return 2;
  }
  std::ofstream file(arguments[3], std::ios::binary);
  file.exceptions(std::ios::failbit | std::ios::badbit);
  Program program(file, arguments[2] == "cupti");
  shapes().at(arguments[0])(program, std::stoull(arguments[1]));
  std::cout << program.finish() << '\n';
} catch (const std::exception& error) {
  std::cerr << "synthetic-trace: " << error.what() << '\n';
  return 2;
}
