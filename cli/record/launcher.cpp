#include "cli/record/launcher.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/wait.h>

#include <chrono>
#include <csignal>
#include <cstdlib>
#include <sstream>

#include "cli/os/descriptor.h"
#include "cli/os/errors.h"
#include "cli/os/keeper.h"
#include "cli/os/output_tee.h"
#include "cli/os/process_tree.h"
#include "cli/os/signal_inbox.h"
#include "cli/record/environment.h"
#include "cli/record/interference.h"
#include "trace/names.h"

namespace gaia::cli {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

constexpr auto kBetweenInspections = 20ms;
// Helpers such as Python's resource tracker end by themselves soon after the program.
constexpr auto kGraceForStragglers = 2s;
constexpr auto kGraceAfterSignal = 5s;

Descriptor open_stream(const std::string& path, int flags) {
  return {open(path.c_str(), flags | O_CLOEXEC, 0600), ("cannot open " + path).c_str()};
}

std::vector<OutputTee> tees_for(const LaunchOptions& options) {
  std::vector<OutputTee> tees;
  if (options.keep_output) {
    tees.emplace_back(options.stdout_to_stderr ? STDERR_FILENO : STDOUT_FILENO);
    tees.emplace_back(STDERR_FILENO);
  }
  return tees;
}

std::vector<std::string> environment_for(const LaunchOptions& options, const fs::path& logs) {
  if (options.without_shim) return plain_environment();
  Variables variables = options.variables;
  variables[trace::kLogFolderVariable] = logs;
  variables[trace::kLogLimitVariable] = std::to_string(options.max_log_bytes);
  if (options.light) variables[trace::kLightVariable] = "1";
  return traced_environment(variables);
}

class Supervisor {
 public:
  Supervisor(const LaunchOptions& options, const fs::path& logs)
      : options_(options),
        interference_(logs),
        tees_(tees_for(options)),
        input_(options.without_input ? open_stream("/dev/null", O_RDONLY) : Descriptor()),
        output_(options.output_file.empty()
                    ? Descriptor()
                    : open_stream(options.output_file, O_WRONLY | O_CREAT | O_TRUNC)),
        keeper_({find_program(options.command.front()), options.command,
                 environment_for(options, logs), [this] { redirect(); }}) {}

  Outcome supervise() {
    const Clock::time_point began = Clock::now();
    take_requests(/*may_predate_program=*/true);
    for (ProcessTree tree(keeper_.pid()); !keeper_.is_empty();) {
      wait_for_news();
      if (keeper_.is_empty()) break;
      const std::vector<pid_t> processes = tree.descendants();
      interference_.inspect(processes);
      const Clock::time_point now = Clock::now();
      timed_out_ = !keeper_.status() && options_.timeout_seconds &&
                   now - began > Seconds(*options_.timeout_seconds);
      if (keeper_.status()) kill_at_ = std::min(kill_at_, now + kGraceForStragglers);
      if (!timed_out_ && now < kill_at_) continue;
      end_run(processes);
    }
    take_requests();
    std::string output = drain_tees();
    return {ending(),          interference_.notices(), std::move(stragglers_),
            std::move(output), interruption_,           keeper_.program()};
  }

 private:
  // A program that has exited by itself may mean its children to go on, as with an upload.
  void end_run(const std::vector<pid_t>& processes) {
    const bool has_exited = ending().ending == trace::Ending::exited;
    const bool is_normal = has_exited && interruption_ == 0;
    std::vector<pid_t> doomed;
    for (const pid_t pid : processes) {
      if (pid == keeper_.program() || has_ended(pid)) continue;
      const bool uses_gpu = interference_.uses_gpu(pid);
      if (uses_gpu && has_exited) interference_.note_straggler(pid);
      if (uses_gpu) doomed.push_back(pid);
      stragglers_.push_back(
          {is_normal && !uses_gpu ? trace::attachment::kLeftRunning : trace::attachment::kKilled,
           fmt::format("`{}` (process {})", program_of(pid), pid)});
    }
    is_released_ = is_normal;
    is_normal ? keeper_.release_all_but(doomed) : keeper_.end_all();
  }

  void redirect() const {
    if (output_.get() >= 0) {
      dup2(output_.get(), STDOUT_FILENO);
      dup2(output_.get(), STDERR_FILENO);
    } else if (!tees_.empty()) {
      dup2(tees_[0].writing_end(), STDOUT_FILENO);
      dup2(tees_[1].writing_end(), STDERR_FILENO);
    } else if (options_.stdout_to_stderr) {
      dup2(STDERR_FILENO, STDOUT_FILENO);
    }
    if (input_.get() >= 0) dup2(input_.get(), STDIN_FILENO);
  }

  // A program that is still running is about to be killed.
  [[nodiscard]] trace::RunEnd ending() const {
    if (timed_out_) return {trace::Ending::timed_out, 0};
    const int status = keeper_.status().value_or(W_EXITCODE(0, SIGKILL));
    return WIFEXITED(status) ? trace::RunEnd{trace::Ending::exited, WEXITSTATUS(status)}
                             : trace::RunEnd{trace::Ending::signalled, WTERMSIG(status)};
  }

  // Returns at once where the last process has ended.
  void wait_for_news() {
    const Clock::time_point until = Clock::now() + kBetweenInspections;
    for (Clock::duration left = kBetweenInspections; left > 0s && !keeper_.is_empty();
         left = until - Clock::now()) {
      std::vector<pollfd> sources{{signals_.descriptor(), POLLIN, 0},
                                  {keeper_.descriptor(), POLLIN, 0}};
      for (const OutputTee& tee : tees_) sources.push_back(tee.interest());
      if (poll(sources.data(), sources.size(),
               static_cast<int>(std::chrono::ceil<std::chrono::milliseconds>(left).count())) == 0)
        return;
      for (OutputTee& tee : tees_) tee.pump();
      keeper_.update();
      take_requests();
    }
  }

  void take_requests(bool may_predate_program = false) {
    for (signalfd_siginfo request{}; signals_.next(request);) {
      interruption_ = static_cast<int>(request.ssi_signo);
      kill_at_ = std::min(kill_at_, Clock::now() + kGraceAfterSignal);
      // A key reaches the terminal's whole process group, but a hang-up only the session's leader.
      const bool has_got_it = !may_predate_program && request.ssi_code == SI_KERNEL &&
                              interruption_ != SIGHUP && getpgid(keeper_.program()) == getpgrp();
      if (!has_got_it && !keeper_.status()) kill(keeper_.program(), interruption_);
    }
  }

  std::string drain_tees() {
    std::string output;
    for (OutputTee& tee : tees_) {
      tee.stop_at_present_end();
      while (tee.pump()) {
        if (interruption_ != 0) tee.skip_block();
        if (!tee.is_stalled()) continue;
        std::array sources{pollfd{signals_.descriptor(), POLLIN, 0}, tee.interest()};
        poll(sources.data(), sources.size(), -1);
        take_requests();
      }
      output += tee.kept() + '\n';
      if (is_released_) tee.relay_rest();
    }
    return output;
  }

  const LaunchOptions& options_;
  SignalInbox signals_;
  InterferenceWatch interference_;
  std::vector<OutputTee> tees_;
  Descriptor input_;
  Descriptor output_;
  Keeper keeper_;
  std::vector<trace::Attachment> stragglers_;
  int interruption_ = 0;
  bool is_released_ = false;
  bool timed_out_ = false;
  Clock::time_point kill_at_ = Clock::time_point::max();
};

}  // namespace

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

Outcome run_traced(const LaunchOptions& options, const fs::path& logs) {
  return Supervisor(options, logs).supervise();
}

}  // namespace gaia::cli
