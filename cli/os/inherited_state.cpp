#include "cli/os/inherited_state.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <bitset>
#include <csignal>
#include <cstdint>
#include <initializer_list>

namespace gaia::cli {
namespace {

// These go straight to the kernel: glibc hides signals 32 and 33, which it keeps for its threads,
// and takes one of them over once any library starts a thread.
using SignalSet = std::uint64_t;
struct KernelAction {
  sighandler_t handler = SIG_DFL;
  std::uint64_t flags = 0;
  void* restorer = nullptr;
  SignalSet mask = 0;
};

SignalSet inherited_mask = 0;
std::bitset<NSIG> inherited_as_ignored;

}  // namespace

void set_inherited_state_aside() {
  syscall(SYS_rt_sigprocmask, SIG_BLOCK, nullptr, &inherited_mask, sizeof(SignalSet));
  for (int signal = 1; signal < NSIG; ++signal) {
    KernelAction action;
    syscall(SYS_rt_sigaction, signal, nullptr, &action, sizeof(SignalSet));
    inherited_as_ignored[signal] = action.handler == SIG_IGN;
  }
  std::signal(SIGCHLD, SIG_DFL);
  std::signal(SIGXFSZ, SIG_IGN);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    // It takes the lowest free number, can be neither read nor written, and is closed by exec.
    if (fcntl(stream, F_GETFD) < 0) open("/", O_PATH | O_CLOEXEC);
  }
}

void restore_inherited_state() {
  for (int signal = 1; signal < NSIG; ++signal) {
    const KernelAction action{inherited_as_ignored[signal] ? SIG_IGN : SIG_DFL};
    syscall(SYS_rt_sigaction, signal, &action, nullptr, sizeof(SignalSet));
  }
  syscall(SYS_rt_sigprocmask, SIG_SETMASK, &inherited_mask, nullptr, sizeof(SignalSet));
}

}  // namespace gaia::cli
