// Prints what a preloaded library could disturb. The output must not depend on being traced.
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <csignal>
#include <ctime>
#include <stdexcept>
#include <thread>

#include "tests/programs/common/gpu.h"

extern "C" int count_layers();

namespace {

void print_owner(const char* symbol) {
  Dl_info info{};
  void* address = dlsym(RTLD_DEFAULT, symbol);
  const bool found = address != nullptr && dladdr(address, &info) != 0;
  std::printf("%s: %s\n", symbol, found ? info.dli_fname : "undefined");
}

void print_lookups() {
  std::printf("layers: %d\n", count_layers());
  for (const char* symbol :
       {"_Unwind_RaiseException", "__cxa_throw", "backtrace", "unw_backtrace", "_Znwm", "malloc"}) {
    print_owner(symbol);
  }
  void* driver = dlopen("libcuda.so.1", RTLD_NOW);
  // The fake lacks the last of these, as an older driver would.
  for (const char* symbol : {"cuLaunchKernel", "cuNoSuchFunction", "cuMemcpyAtoA_v2"}) {
    dlerror();
    const bool found = dlsym(driver, symbol) != nullptr;
    std::printf("%s: found %d, dlerror %d\n", symbol, found, dlerror() != nullptr);
  }
}

void print_exception(Kernel& kernel) {
  try {
    kernel.launch(nullptr);
    throw std::runtime_error("thrown after a launch");
  } catch (const std::runtime_error& error) {
    std::printf("caught: %s\n", error.what());
  }
}

// A thread's first call is the one that makes a tracer allocate and open things.
void print_errno(Kernel& kernel) {
  errno = EDOM;
  use_device();
  kernel.launch(nullptr);
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  std::printf("errno kept: %d\n", errno == EDOM);
  const int result = clock_gettime(1000, &now);
  std::printf("bad clock: %d, EINVAL %d\n", result, errno == EINVAL);
}

void print_failed_calls() {
  const int executed = execl("/absent", "absent", nullptr);
  std::printf("exec: %d, ENOENT %d\n", executed, errno == ENOENT);
  constexpr pid_t kNoProcess = INT_MAX;
  const int signalled = kill(kNoProcess, SIGTERM);
  std::printf("kill: %d, ESRCH %d\n", signalled, errno == ESRCH);
}

void print_descriptors() {
  for (int descriptor = 0; descriptor < 64; ++descriptor) {
    if (fcntl(descriptor, F_GETFD) == 0) std::printf("inherited descriptor %d\n", descriptor);
  }
}

void print_signal_state() {
  sigset_t blocked;
  pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
  for (const int signal : {SIGINT, SIGQUIT, SIGTERM, SIGPIPE, SIGCHLD, SIGSEGV}) {
    struct sigaction action {};
    sigaction(signal, nullptr, &action);
    std::printf("signal %d: default %d, blocked %d\n", signal, action.sa_handler == SIG_DFL,
                sigismember(&blocked, signal));
  }
}

// Ignores and blocks the two signals that glibc keeps for itself, and lets no one else touch.
void exec_with_reserved_signals(char** command) {
  const std::array<std::uint64_t, 4> ignore{reinterpret_cast<std::uint64_t>(SIG_IGN)};
  const std::uint64_t both = std::uint64_t{3} << 31;
  for (const int signal : {32, 33})
    syscall(SYS_rt_sigaction, signal, ignore.data(), nullptr, sizeof both);
  syscall(SYS_rt_sigprocmask, SIG_BLOCK, &both, nullptr, sizeof both);
  execvp(command[0], command);
  expect(false, "exec succeeded");
}

}  // namespace

// Given a command, it only starts that.
int main(int argc, char** argv) {
  if (argc > 1) exec_with_reserved_signals(argv + 1);
  errno = EDOM;
  check(cuInit(0));
  std::printf("errno kept by cuInit: %d\n", errno == EDOM);
  Bench bench;
  print_lookups();
  print_exception(bench.work);
  std::thread(print_errno, std::ref(bench.work)).join();
  print_signal_state();
  print_failed_calls();
  print_descriptors();
  bench.time_side_stream(/*honest=*/true);
}
