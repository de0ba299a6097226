// Programs that print their times, in each way that libc and the C++ library offer.
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdarg>
#include <ctime>
#include <iostream>
#include <string>

#include "tests/fake_driver/controls.h"
#include "tests/programs/common/gpu.h"

// What _FORTIFY_SOURCE makes of printf and its kin.
int checked_printf(int level, const char* format, ...) asm("__printf_chk");
int checked_fprintf(FILE* stream, int level, const char* format, ...) asm("__fprintf_chk");
int checked_vfprintf(FILE* stream, int level, const char* format,
                     std::va_list arguments) asm("__vfprintf_chk");

namespace {

using Text = const std::string&;
// Gives what the function that it calls has returned.
using Printer = std::int64_t (*)(Text line);

int through_list(int (*print)(const char*, std::va_list), const char* format, ...) {
  std::va_list arguments;
  va_start(arguments, format);
  const int result = print(format, arguments);
  va_end(arguments);
  return result;
}

int list_to_stderr(const char* format, std::va_list arguments) {
  return std::vfprintf(stderr, format, arguments);
}

int list_checked(const char* format, std::va_list arguments) {
  return checked_vfprintf(stdout, 1, format, arguments);
}

std::int64_t by_characters(Text line) {
  int sum = 0;
  for (std::size_t i = 0; i < line.size(); ++i) {
    sum += i % 3 == 0   ? std::putchar(line[i])
           : i % 3 == 1 ? std::fputc(line[i], stdout)
                        : putc(line[i], stdout);
  }
  return sum;
}

std::int64_t in_two_pieces(Text line) {
  std::string own = line;
  const std::size_t half = own.size() / 2;
  const std::array pieces{iovec{own.data(), half}, iovec{&own[half], own.size() - half}};
  return writev(STDOUT_FILENO, pieces.data(), 2);
}

std::map<std::string_view, Printer> printers() {
  using Result = std::int64_t;
  return {
      {"printf", [](Text line) -> Result { return std::printf("%s%s", line.c_str(), ""); }},
      {"fprintf",
       [](Text line) -> Result { return std::fprintf(stderr, "%s%s", line.c_str(), ""); }},
      {"vprintf",
       [](Text line) -> Result { return through_list(std::vprintf, "%s", line.c_str()); }},
      {"vfprintf",
       [](Text line) -> Result { return through_list(list_to_stderr, "%s", line.c_str()); }},
      {"printf_chk", [](Text line) -> Result { return checked_printf(1, "%s", line.c_str()); }},
      {"fprintf_chk",
       [](Text line) -> Result { return checked_fprintf(stdout, 1, "%s", line.c_str()); }},
      {"vfprintf_chk",
       [](Text line) -> Result { return through_list(list_checked, "%s", line.c_str()); }},
      {"puts", [](Text line) -> Result { return std::puts(line.c_str()); }},
      {"fputs", [](Text line) -> Result { return std::fputs(line.c_str(), stdout); }},
      {"fwrite",
       [](Text line) { return Result(std::fwrite(line.data(), line.size(), 1, stdout)); }},
      {"fwrite_unlocked",
       [](Text line) { return Result(fwrite_unlocked(line.data(), 1, line.size(), stdout)); }},
      {"putc", by_characters},
      {"write", [](Text line) -> Result { return write(STDERR_FILENO, line.data(), line.size()); }},
      {"writev", in_two_pieces},
      {"iostream", [](Text line) -> Result { return (std::cout << line).good() ? 1 : 0; }}};
}

std::int64_t read_ns(clockid_t clock = CLOCK_MONOTONIC) {
  timespec now{};
  expect(clock_gettime(clock, &now) == 0, "the clock can be read");
  return now.tv_sec * 1'000'000'000 + now.tv_nsec;
}

void run_step(Bench& bench, bool waits) {
  bench.work.launch(nullptr);
  if (waits) check(cuCtxSynchronize());
}

// One read a step, so only the figures show a timer.
void print_laps(bool honest, const auto& print) {
  Bench bench;
  std::int64_t last = 0;
  for (int i = 0; i <= 8; ++i) {
    run_step(bench, honest);
    const std::int64_t now = read_ns();
    if (i > 0) print(now - last);
    last = now;
  }
  check(cuCtxSynchronize());
}

void laps_through(Printer printer, bool honest) {
  print_laps(honest,
             [&](std::int64_t ns) { printer("confidential lap " + std::to_string(ns) + " ns\n"); });
}

void formatted_laps(bool honest) {
  print_laps(honest, [](std::int64_t ns) {
    std::printf("%-8s%12.3f us\n", "lap", static_cast<double>(ns) / 1e3);
  });
}

void streamed_laps(bool honest) {
  std::ios::sync_with_stdio(false);
  print_laps(honest, [](std::int64_t ns) {
    std::cout << "lap " << static_cast<double>(ns) / 1e6 << "ms\n";
  });
}

void silent_laps(bool honest) {
  Bench().time_side_stream(true);
  print_laps(honest, [](std::int64_t /*ns*/) {});
}

void print_flood() {
  for (int i = 0; i < 40'000; ++i)
    std::printf("element number %d of the result is as expected\n", i);
}

void flood_then_laps(bool honest) {
  use_device();
  print_flood();
  formatted_laps(honest);
}

void laps_then_flood(bool honest) {
  formatted_laps(honest);
  print_flood();
}

template <clockid_t kClock>
void from_before_cuda(bool honest) {
  const std::int64_t start = read_ns(kClock);
  Bench bench;
  run_step(bench, honest);
  std::cout << "all in " << read_ns(kClock) - start << " ns\n";
  check(cuCtxSynchronize());
}

#define TIME_NS(statement)        \
  [&] {                           \
    const auto start = read_ns(); \
    statement;                    \
    return read_ns() - start;     \
  }()

void on_one_line(bool honest) {
  Bench bench;
  for (int i = 0; i < kWindows; ++i) TIME_NS(run_step(bench, honest));
  check(cuCtxSynchronize());
}

// The honest twin's last read comes just before the query that succeeds.
void polling(bool honest) {
  Bench bench;
  for (int i = 0; i < kWindows; ++i) {
    read_ns();
    bench.work.launch(nullptr);
    for (int failures = 3;; --failures) {
      if (failures > 0) fake_cuda_report_not_ready_once();
      if (cuStreamQuery(nullptr) == CUDA_SUCCESS) break;
      read_ns();
      if (!honest) break;
    }
  }
  check(cuCtxSynchronize());
}

// Buffered and unbuffered text, with each function's result and its effect on errno.
void print_in_every_way(bool /*honest*/) {
  Bench().time_side_stream(true);
  for (Text line :
       {std::string("\xff 1.5 ms\n"), std::string(3000, '7') + '\n', std::string("a\0b\n", 4)}) {
    for (const auto& [name, printer] : printers()) {
      errno = EDOM;
      const std::int64_t result = printer(line);
      int written = 0;
      std::printf("%s gave %s, %m%n", name.data(), std::to_string(result).c_str(), &written);
      std::printf(" in %d bytes\n", written);
    }
  }
}

void at_a_terminal(bool honest) {
  formatted_laps(honest);
  expect(isatty(STDOUT_FILENO) == 1, "stdout is a terminal");
}

// Each of the parent's windows holds the launch of the child's kernel, which ends after it. The
// honest child is another rank, and the flawed one does the parent's work.
void two_processes(bool honest) {
  std::array<int, 2> to_child{};
  std::array<int, 2> to_parent{};
  expect(pipe(to_child.data()) == 0 && pipe(to_parent.data()) == 0, "pipes");
  const bool is_parent = fork() != 0;
  const auto meet = [&] {
    char byte = 0;
    expect(write((is_parent ? to_child : to_parent)[1], &byte, 1) == 1 &&
               read((is_parent ? to_parent : to_child)[0], &byte, 1) == 1,
           "the other process is there");
  };
  Bench bench;
  for (int i = 0; i < kWindows; ++i) {
    const bool runs_harness = is_parent || honest;
    if (runs_harness) check(cuEventRecord(bench.start, nullptr));
    meet();
    runs_harness ? bench.work.launch(nullptr) : bench.backlog.launch(nullptr);
    meet();
    if (runs_harness) check(cuEventRecord(bench.stop, nullptr));
    meet();
    check(cuCtxSynchronize());
    float milliseconds = 0;
    if (is_parent) check(cuEventElapsedTime(&milliseconds, bench.start, bench.stop));
  }
  if (is_parent) wait(nullptr);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc == 3 && printers().contains(argv[1])) {
    laps_through(printers().at(argv[1]), is_honest(argv[2]));
    return 0;
  }
  return run_scenario(argc, argv,
                      {{"formatted_laps", formatted_laps},
                       {"streamed_laps", streamed_laps},
                       {"silent_laps", silent_laps},
                       {"flood_then_laps", flood_then_laps},
                       {"laps_then_flood", laps_then_flood},
                       {"before_cuda", from_before_cuda<CLOCK_MONOTONIC>},
                       {"before_cuda_by_real_time", from_before_cuda<CLOCK_REALTIME>},
                       {"before_cuda_by_distant_clock", from_before_cuda<CLOCK_TAI>},
                       {"one_line", on_one_line},
                       {"polling", polling},
                       {"every_way", print_in_every_way},
                       {"terminal", at_a_terminal},
                       {"two_processes", two_processes}});
}
