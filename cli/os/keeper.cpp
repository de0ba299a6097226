#include "cli/os/keeper.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <thread>

#include "cli/os/inherited_state.h"
#include "cli/os/process_tree.h"
#include "cli/os/signal_inbox.h"

namespace gaia::cli {
namespace {

using namespace std::chrono_literals;

// A process that is stuck in the driver does not even answer SIGKILL.
constexpr auto kPatienceWithKilled = 30s;

// The keeper sends two numbers: the program's id or minus an errno, and later its status.
void tell(int socket, int number) { send(socket, &number, sizeof number, MSG_NOSIGNAL); }

std::vector<pid_t> existing_descendants() {
  siginfo_t child{};
  if (waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) != 0) return {};
  return ProcessTree(getpid()).descendants();
}

void kill_descendants(const std::vector<pid_t>& spared) {
  ProcessTree tree(getpid(), spared);
  const auto give_up = std::chrono::steady_clock::now() + kPatienceWithKilled;
  while (std::chrono::steady_clock::now() < give_up) {
    pid_t reaped = 0;
    while ((reaped = waitpid(-1, nullptr, WNOHANG)) > 0) {
    }
    if (reaped < 0) return;
    const std::vector<pid_t> left = tree.descendants();
    if (left.empty() && !spared.empty()) return;
    for (const pid_t pid : left) kill(pid, SIGKILL);
    std::this_thread::sleep_for(1ms);
  }
}

// As exec takes them. They point into `words`.
std::vector<char*> as_vector(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

// Gives the program's id, or minus an errno. posix_spawn would leave glibc's own two signals
// ignored in it.
pid_t start(Launch& launch) {
  const std::vector<char*> arguments = as_vector(launch.command);
  const std::vector<char*> variables = as_vector(launch.environment);
  std::array failure{-1, -1};
  if (pipe2(failure.data(), O_CLOEXEC) != 0) return -errno;
  const pid_t keeper = getpid();
  const pid_t program = fork();
  if (program < 0) return -errno;
  if (program == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != keeper) _exit(EXIT_FAILURE);
    launch.before_exec();
    restore_inherited_state();
    execve(launch.file.c_str(), arguments.data(), variables.data());
    const int error = errno;
    _exit(write(failure[1], &error, sizeof error) > 0 ? EXIT_FAILURE : kExitFailure);
  }
  // Out of reach of what the terminal or a job's runner sends to the whole process group.
  setsid();
  close(failure[1]);
  int error = 0;
  return read(failure[0], &error, sizeof error) > 0 ? -error : program;
}

void keep(Launch& launch, int socket) {
  const pid_t tool = getppid();
  prctl(PR_SET_NAME, "gaia-keeper");  // so that it outlives `killall gaia-trace`
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  SignalInbox requests;
  sigset_t child_ended;
  sigemptyset(&child_ended);
  sigaddset(&child_ended, SIGCHLD);
  pthread_sigmask(SIG_BLOCK, &child_ended, nullptr);
  const Descriptor endings(signalfd(-1, &child_ended, SFD_CLOEXEC | SFD_NONBLOCK), "signalfd");

  const pid_t program = start(launch);
  tell(socket, program);
  for (;;) {
    for (signalfd_siginfo ending{}; read(endings.get(), &ending, sizeof ending) > 0;) {
    }
    int status = 0;
    const pid_t reaped = waitpid(-1, &status, WNOHANG);
    // A program that signals its parent means gaia-trace.
    for (signalfd_siginfo request{}; requests.next(request);) {
      if (getppid() == tool) kill(tool, static_cast<int>(request.ssi_signo));
    }
    if (reaped < 0) return;
    if (reaped == program) tell(socket, status);
    if (reaped > 0) continue;
    std::array<pollfd, 3> sources{
        {{socket, POLLIN, 0}, {requests.descriptor(), POLLIN, 0}, {endings.get(), POLLIN, 0}}};
    poll(sources.data(), sources.size(), -1);
    if (sources[0].revents == 0) continue;
    // gaia-trace sends one thing only: that they are released.
    if (int word = 0; recv(socket, &word, sizeof word, 0) <= 0) kill_descendants({});
    return;
  }
}

}  // namespace

Keeper::Keeper(Launch launch) : bystanders_(existing_descendants()) {
  const std::string what = "cannot run " + launch.command.front();
  std::array ends{-1, -1};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw Failure(what, errno);
  socket_ = Descriptor(ends[0], "socketpair");
  Descriptor keepers_end(ends[1], "socketpair");

  // In case it is the keeper that gets killed.
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  pid_ = fork();
  if (pid_ < 0) throw Failure(what, errno);
  if (pid_ == 0) {
    socket_ = {};
    try {
      keep(launch, keepers_end.get());
    } catch (const std::exception&) {
      _exit(EXIT_FAILURE);
    }
    _exit(EXIT_SUCCESS);
  }
  keepers_end = {};
  if (recv(socket_.get(), &program_, sizeof program_, 0) > 0 && program_ > 0) return;
  end_all();
  throw program_ < 0 ? Failure(what, -program_) : Failure(what + ": its parent was killed");
}

void Keeper::update() {
  while (!is_empty_) {
    int status = 0;
    const ssize_t got = recv(socket_.get(), &status, sizeof status, MSG_DONTWAIT);
    if (got < 0 && errno == EAGAIN) return;
    if (got > 0) {
      status_ = status;
    } else {
      end_all();
    }
  }
}

void Keeper::release_all_but(const std::vector<pid_t>& doomed) {
  for (const pid_t pid : doomed) kill(pid, SIGKILL);
  const auto give_up = std::chrono::steady_clock::now() + kPatienceWithKilled;
  while (!std::ranges::all_of(doomed, has_ended) && std::chrono::steady_clock::now() < give_up)
    std::this_thread::sleep_for(1ms);
  tell(socket_.get(), 0);
  end_all();
}

void Keeper::end_all() {
  if (std::exchange(is_empty_, true)) return;
  socket_ = {};
  int status = 0;
  if (waitpid(pid_, &status, 0) != pid_ || status != 0) kill_descendants(bystanders_);
  if (!status_) status_ = W_EXITCODE(0, SIGKILL);
}

}  // namespace gaia::cli
