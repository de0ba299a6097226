#include "tests/support/job.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <stdexcept>
#include <utility>

#include "tests/programs/endings.h"

namespace gaia::test {
namespace {

// This only turns a hang into a failure.
constexpr int kPatienceMilliseconds = 120'000;

void require(bool condition, const char* what) {
  if (!condition) throw std::runtime_error(what);
}

// Gives false at the pipe's end.
bool read_byte(int pipe, const char* otherwise) {
  pollfd source{pipe, POLLIN, 0};
  require(poll(&source, 1, kPatienceMilliseconds) > 0, otherwise);
  char byte = 0;
  return read(pipe, &byte, 1) > 0;
}

// glibc's sigaction refuses the two signals that it keeps for itself.
void reset_signals() {
  const std::array<std::uint64_t, 4> by_default{};
  for (int signal = 1; signal < NSIG; ++signal)
    syscall(SYS_rt_sigaction, signal, by_default.data(), nullptr, sizeof(std::uint64_t));
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
}

}  // namespace

Job::Job(const Workspace& workspace, Command command, Terminal terminal,
         const std::string& redirections)
    : workspace_(workspace), command_(std::move(command)) {
  if (terminal == Terminal::own) {
    terminal_ = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
    require(terminal_ >= 0 && unlockpt(terminal_) == 0, "there is no pseudo-terminal");
  }
  const std::string line = workspace.shell_line(command_, redirections);
  std::array<int, 2> ends{};
  require(pipe2(ends.data(), O_CLOEXEC) == 0, "there is no pipe");
  pid_ = fork();
  require(pid_ >= 0, "cannot fork");
  if (pid_ == 0) {
    reset_signals();
    setsid();
    // The first terminal that a session's leader opens becomes the session's.
    if (terminal_ >= 0) fcntl(open(ptsname(terminal_), O_RDWR | O_CLOEXEC), F_DUPFD, 20);
    dup2(ends[1], kReadyDescriptor);
    fcntl(kReadyDescriptor, F_SETFD, 0);
    execl("/bin/sh", "sh", "-c", line.c_str(), nullptr);
    _exit(EXIT_FAILURE);
  }
  close(ends[1]);
  ready_ = ends[0];
}

Job::~Job() {
  if (pid_ > 0) {
    signal_group(SIGKILL);
    waitpid(pid_, nullptr, 0);
  }
  close(ready_);
  hang_up();
}

void Job::await_ready() const {
  require(read_byte(ready_, "the program hangs"), "the program ended before it was ready");
}

void Job::signal(int number) const { kill(pid_, number); }

void Job::signal_group(int number) const { kill(-pid_, number); }

void Job::type(char key) const { require(write(terminal_, &key, 1) == 1, "cannot type"); }

void Job::hang_up() {
  if (terminal_ >= 0) close(std::exchange(terminal_, -1));
}

Outcome Job::finish() {
  while (read_byte(ready_, "a process was left behind, or hangs")) {
  }
  int status = 0;
  waitpid(std::exchange(pid_, 0), &status, 0);
  Outcome outcome = workspace_.outcome_of(command_, status);
  if (const std::string report = workspace_.read("report.json"); !report.empty())
    outcome.report = nlohmann::json::parse(report);
  return outcome;
}

}  // namespace gaia::test
