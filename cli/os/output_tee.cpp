#include "cli/os/output_tee.h"

#include <sys/prctl.h>

#include <cstdlib>

#include "cli/os/files.h"
#include "cli/os/inherited_state.h"

namespace gaia::cli {

void OutputTee::relay_rest() {
  writing_ = {};
  pollfd source{reading_.get(), POLLIN, 0};
  const bool is_finished = poll(&source, 1, 0) > 0 && source.revents == POLLHUP;
  if (is_finished || fork() != 0) return;

  prctl(PR_SET_NAME, "gaia-relay");
  setsid();
  restore_inherited_state();
  dup2(destination_, STDOUT_FILENO);
  dup2(reading_.get(), STDIN_FILENO);
  closefrom(STDERR_FILENO);
  fcntl(STDIN_FILENO, F_SETFL, 0);
  std::array<char, PIPE_BUF> block{};
  for (ssize_t got = 0; (got = read(STDIN_FILENO, block.data(), block.size())) > 0;) {
    std::string_view rest(block.data(), static_cast<std::size_t>(got));
    while (write_out(STDOUT_FILENO, rest) == EAGAIN) {
      pollfd room{STDOUT_FILENO, POLLOUT, 0};
      poll(&room, 1, -1);
    }
    if (!rest.empty()) break;
  }
  _exit(EXIT_SUCCESS);
}

}  // namespace gaia::cli
