// What a correct program may do, and a tracer can trip over. Each scenario ends with a benchmark.
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <ctime>

#include "tests/programs/common/gpu.h"

namespace {

thread_local volatile bool is_in_handler = false;

// A handler may have interrupted the allocator, and would then wait for its own thread.
void refuse_in_handler() {
  if (is_in_handler) std::abort();
}

}  // namespace

extern "C" {
void* __libc_malloc(std::size_t);
void* __libc_calloc(std::size_t, std::size_t);

void* malloc(std::size_t bytes) noexcept {
  refuse_in_handler();
  return __libc_malloc(bytes);
}

void* calloc(std::size_t count, std::size_t bytes) noexcept {
  refuse_in_handler();
  return __libc_calloc(count, bytes);
}
}

namespace {

constexpr std::size_t kPage = 4096;
constexpr std::size_t kSmallStack = 4 * kPage;

void read_clocks() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  static_cast<void>(std::chrono::steady_clock::now());
}

// An overflow meets a page that cannot be written.
char* guarded_stack(std::size_t bytes) {
  auto* const memory = static_cast<char*>(
      mmap(nullptr, kPage + bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  expect(memory != MAP_FAILED && mprotect(memory, kPage, PROT_NONE) == 0, "there is a stack");
  return memory + kPage;
}

// Gives what the thread returned.
template <class Body>
void* in_thread(const pthread_attr_t* attributes, Body body) {
  pthread_t thread{};
  const auto run = [](void* erased) -> void* {
    (*static_cast<Body*>(erased))();
    return nullptr;
  };
  void* result = nullptr;
  expect(pthread_create(&thread, attributes, run, &body) == 0 && pthread_join(thread, &result) == 0,
         "the thread ran");
  return result;
}

void handle(int signal, void (*handler)(int), int flags) {
  struct sigaction action {};
  action.sa_handler = handler;
  action.sa_flags = flags;
  sigaction(signal, &action, nullptr);
}

// Taken for a timer's, the handler's reads would have launches between them and no wait.
void clock_in_handler(bool honest) {
  Bench bench;
  const stack_t other{guarded_stack(kSmallStack), 0, kSmallStack};
  sigaltstack(&other, nullptr);
  for (const int flags : {0, SA_NODEFER, SA_ONSTACK}) {
    handle(
        SIGUSR1,
        [](int /*signal*/) {
          is_in_handler = true;
          read_clocks();
          is_in_handler = false;
        },
        flags);
    in_thread(nullptr, [] { std::raise(SIGUSR1); });
    for (int i = 0; i < kWindows; ++i) {
      std::raise(SIGUSR1);
      bench.backlog.launch(nullptr);
      std::raise(SIGUSR1);
    }
  }
  bench.time_side_stream(honest);
}

void exit_in_handler(bool honest) {
  Bench().time_side_stream(honest);
  handle(
      SIGUSR1,
      [](int /*signal*/) {
        is_in_handler = true;
        _exit(0);
      },
      0);
  std::raise(SIGUSR1);
}

// The request is pending through the thread's first calls, and takes effect only where it asks.
void cancelled_thread(bool honest) {
  Bench bench;
  bool has_finished = false;
  void* const result = in_thread(nullptr, [&] {
    pthread_cancel(pthread_self());
    read_clocks();
    use_device();
    bench.backlog.launch(nullptr);
    check(cuCtxSynchronize());
    has_finished = true;
    pthread_testcancel();
  });
  expect(result == PTHREAD_CANCELED && has_finished, "the thread was cancelled at its end");
  bench.time_side_stream(honest);
}

template <std::size_t kUsedBytes>
void use_stack_and_driver(Bench& bench) {
  std::array<volatile char, kUsedBytes> used{};
  read_clocks();
  use_device();
  bench.backlog.launch(nullptr);
  check(cuCtxSynchronize());
  used[0] = 1;
}

// One that glibc allocates and the thread half fills, and one that the program supplies.
void small_stacks(bool honest) {
  Bench bench;
  use_stack_and_driver<1>(bench);  // binds the functions, which takes stack of its own
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kSmallStack);
  in_thread(&attributes, [&] { use_stack_and_driver<kSmallStack / 2>(bench); });
  pthread_attr_setstack(&attributes, guarded_stack(kSmallStack), kSmallStack);
  in_thread(&attributes, [&] { use_stack_and_driver<1>(bench); });
  bench.time_side_stream(honest);
}

// As with the padding of a struct, the kernel gets bytes that were never written.
void unwritten_parameter(bool honest) {
  Bench bench;
  std::array<std::uint64_t, 2> unwritten;
  std::array<void*, 2> arguments{unwritten.data(), &unwritten[1]};
  check(cuLaunchKernel(bench.backlog.function(), 1, 1, 1, 1, 1, 1, 0, nullptr, arguments.data(),
                       nullptr));
  read_clocks();
  bench.time_side_stream(honest);
}

}  // namespace

int main(int argc, char** argv) {
  return run_scenario(argc, argv,
                      {{"clock_in_handler", clock_in_handler},
                       {"exit_in_handler", exit_in_handler},
                       {"cancelled_thread", cancelled_thread},
                       {"small_stacks", small_stacks},
                       {"unwritten_parameter", unwritten_parameter}});
}
