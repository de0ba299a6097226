#include "cli/os/inherited_state.h"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <initializer_list>

namespace gaia::cli {
namespace {

sigset_t inherited_mask;
sighandler_t inherited_on_child = SIG_DFL;
sighandler_t inherited_on_file_size = SIG_DFL;

}  // namespace

void set_inherited_state_aside() {
  pthread_sigmask(SIG_BLOCK, nullptr, &inherited_mask);
  inherited_on_child = std::signal(SIGCHLD, SIG_DFL);
  inherited_on_file_size = std::signal(SIGXFSZ, SIG_IGN);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    // It takes the lowest free number, can be neither read nor written, and is closed by exec.
    if (fcntl(stream, F_GETFD) < 0) open("/", O_PATH | O_CLOEXEC);
  }
}

void restore_inherited_state() {
  std::signal(SIGCHLD, inherited_on_child);
  std::signal(SIGXFSZ, inherited_on_file_size);
  pthread_sigmask(SIG_SETMASK, &inherited_mask, nullptr);
}

}  // namespace gaia::cli
