#include "cli/launcher.h"

#include <poll.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <chrono>
#include <csignal>
#include <cstdlib>
#include <sstream>

#include "cli/descriptor.h"
#include "cli/environment.h"
#include "cli/errors.h"
#include "cli/interference.h"
#include "cli/output_tee.h"
#include "cli/process_tree.h"
#include "cli/signal_inbox.h"
#include "trace/log_layout.h"

namespace gaia::cli {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

constexpr int kPollMilliseconds = 20;
// Helpers such as Python's resource tracker end by themselves soon after the program.
constexpr Seconds kGraceForStragglers{2};

class Supervisor {
 public:
  Supervisor(const LaunchOptions& options, const Workspace& workspace)
      : options_(options), interference_(workspace.logs()) {
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    if (options.keep_output) {
      tees_.emplace_back(options.stdout_to_stderr ? STDERR_FILENO : STDOUT_FILENO);
      tees_.emplace_back(STDERR_FILENO);
    }
    Variables variables = options.variables;
    variables[trace::kLogFolderVariable] = workspace.logs();
    if (options.light) variables[trace::kLightVariable] = "1";
    spawn(options.without_shim ? plain_environment() : traced_environment(variables, workspace));
  }

  Outcome supervise() {
    const Clock::time_point began = Clock::now();
    for (;;) {
      const bool has_children = reap();
      const std::vector<pid_t> processes = descendants(bystanders_);
      if (ending_ && processes.empty() && (!has_children || !bystanders_.empty())) break;
      const Clock::time_point now = Clock::now();
      if (!ending_ && options_.timeout_seconds &&
          now - began > Seconds(*options_.timeout_seconds)) {
        ending_ = {trace::Ending::timed_out, 0};
        kill_at_ = now;
      }
      interference_.inspect(processes);
      if (ending_ && now >= kill_at_) {
        for (const pid_t pid : processes) {
          if (ending_->ending == trace::Ending::exited) interference_.note_straggler(pid);
          kill(pid, SIGKILL);
        }
      }
      wait_for_news();
    }
    Outcome outcome{ending_.value_or(trace::RunEnd{}), interference_.notices(), {}, interrupted_};
    for (OutputTee& tee : tees_) {
      while (tee.pump()) {
      }
      outcome.output += tee.kept() + '\n';
    }
    return outcome;
  }

 private:
  void spawn(std::vector<std::string> environment) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    if (!options_.output_file.empty()) {
      posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, options_.output_file.c_str(),
                                       O_WRONLY | O_CREAT | O_TRUNC, 0600);
      posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    } else if (!tees_.empty()) {
      posix_spawn_file_actions_adddup2(&actions, tees_[0].writing_end(), STDOUT_FILENO);
      posix_spawn_file_actions_adddup2(&actions, tees_[1].writing_end(), STDERR_FILENO);
    } else if (options_.stdout_to_stderr) {
      posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    }
    if (options_.without_input)
      posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &SignalInbox::original_mask());
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);

    std::vector<std::string> command = options_.command;
    const int error = posix_spawnp(&program_, command[0].c_str(), &actions, &attributes,
                                   as_vector(command).data(), as_vector(environment).data());
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    if (error != 0) throw Failure("cannot run " + command[0], error);
  }

  // Gives whether any child is left.
  bool reap() {
    int status = 0;
    pid_t pid = 0;
    while ((pid = waitpid(-1, &status, WNOHANG)) > 0) {
      if (pid != program_ || ending_) continue;
      ending_ = WIFEXITED(status) ? trace::RunEnd{trace::Ending::exited, WEXITSTATUS(status)}
                                  : trace::RunEnd{trace::Ending::signalled, WTERMSIG(status)};
      kill_at_ = Clock::now() + std::chrono::duration_cast<Clock::duration>(kGraceForStragglers);
    }
    return pid == 0;
  }

  void wait_for_news() {
    std::vector<pollfd> sources{{signals_.descriptor(), POLLIN, 0}};
    for (const OutputTee& tee : tees_) sources.push_back({tee.reading_end(), POLLIN, 0});
    const Clock::time_point until = Clock::now() + std::chrono::milliseconds(kPollMilliseconds);
    do {
      poll(sources.data(), sources.size(), kPollMilliseconds);
      for (OutputTee& tee : tees_) tee.pump();
    } while (sources[0].revents == 0 && Clock::now() < until);

    for (signalfd_siginfo signal{}; signals_.next(signal);) {
      const auto number = static_cast<int>(signal.ssi_signo);
      if (number == SIGCHLD || number == SIGPIPE) continue;
      interrupted_ = true;
      // The terminal sends its signals to the program as well.
      if (signal.ssi_code != SI_KERNEL && !ending_) kill(program_, number);
    }
  }

  const LaunchOptions& options_;
  // Children from before the run, such as the shell's `>(tee log)`.
  std::vector<pid_t> bystanders_ = descendants();
  SignalInbox signals_;
  InterferenceWatch interference_;
  std::vector<OutputTee> tees_;
  pid_t program_ = 0;
  bool interrupted_ = false;
  std::optional<trace::RunEnd> ending_;
  Clock::time_point kill_at_ = Clock::time_point::max();
};

}  // namespace

Workspace::Workspace() {
  const char* const folder = std::getenv("TMPDIR");
  std::string name =
      fs::absolute(folder != nullptr && *folder != 0 ? folder : "/tmp") / "gaia-trace-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) {
    throw Failure("cannot make a folder in " + fs::path(name).parent_path().string(), errno);
  }
  root_ = name;
  fs::create_directory(logs());
}

Workspace::~Workspace() {
  std::error_code ignored;
  fs::remove_all(root_, ignored);
}

fs::path find_program(const std::string& name) {
  std::error_code ignored;
  if (name.find('/') != std::string::npos) {
    if (access(name.c_str(), X_OK) != 0) throw Failure("cannot run " + name, errno);
    if (fs::is_directory(name, ignored)) throw Failure("cannot run " + name, EISDIR);
    return name;
  }
  const char* const path = std::getenv("PATH");
  std::istringstream folders(path != nullptr ? path : "/bin:/usr/bin");
  for (std::string folder; std::getline(folders, folder, ':');) {
    fs::path file = fs::path(folder) / name;
    if (fs::is_regular_file(file, ignored) && access(file.c_str(), X_OK) == 0) return file;
  }
  const bool is_here = fs::is_regular_file(name, ignored);
  throw Failure("cannot run " + name + ": no such program on PATH" +
                (is_here ? " (for the file in this folder, write ./" + name + ")" : ""));
}

Outcome run_traced(const LaunchOptions& options, const Workspace& workspace) {
  return Supervisor(options, workspace).supervise();
}

}  // namespace gaia::cli
