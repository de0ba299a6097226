#include "cli/record/side_by_side.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <cstdlib>

#include "cli/os/errors.h"
#include "cli/os/files.h"
#include "cli/os/signal_inbox.h"
#include "trace/codec.h"

namespace gaia::cli {
namespace {

// Beside the logs, as a supervisor hands it over.
struct SavedOutcome {
  Outcome outcome;
  static auto fields(auto& r) {
    return std::tie(r.outcome.ending, r.outcome.notices, r.outcome.stragglers,
                    r.outcome.interruption, r.outcome.pid);
  }
};

std::string outcome_path(const std::filesystem::path& logs) { return logs.string() + "-outcome"; }

[[noreturn]] void supervise_alone(const LaunchOptions& launch, const std::filesystem::path& logs,
                                  pid_t tool) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  try {
    if (getppid() != tool) _exit(EXIT_FAILURE);
    trace::Encoder encoded;
    encoded.put(SavedOutcome{run_traced(launch, logs)});
    write_file(outcome_path(logs), {encoded.bytes().begin(), encoded.bytes().end()});
  } catch (const std::exception&) {
    _exit(EXIT_FAILURE);
  }
  _exit(EXIT_SUCCESS);
}

}  // namespace

std::vector<Outcome> run_side_by_side(std::span<const LaunchOptions> launches,
                                      std::span<const std::filesystem::path> logs) {
  if (launches.size() == 1) return {run_traced(launches.front(), logs.front())};
  SignalInbox signals;
  const pid_t tool = getpid();
  std::vector<pid_t> supervisors;
  for (std::size_t i = 0; i < launches.size(); ++i) {
    const pid_t pid = fork();
    if (pid == 0) supervise_alone(launches[i], logs[i], tool);
    if (pid > 0) supervisors.push_back(pid);
  }
  int interruption = 0;
  while (!supervisors.empty()) {
    constexpr int kPollMilliseconds = 5;
    pollfd requests{signals.descriptor(), POLLIN, 0};
    poll(&requests, 1, kPollMilliseconds);
    for (signalfd_siginfo request{}; signals.next(request);) {
      interruption = static_cast<int>(request.ssi_signo);
      for (const pid_t pid : supervisors) kill(pid, interruption);
    }
    std::erase_if(supervisors, [](pid_t pid) { return waitpid(pid, nullptr, WNOHANG) != 0; });
  }
  std::vector<Outcome> outcomes;
  for (const std::filesystem::path& folder : logs) {
    SavedOutcome saved{{.ending = {trace::Ending::signalled, SIGKILL}}};
    const std::string bytes = first_bytes(outcome_path(folder), std::size_t{1} << 20);
    if (!bytes.empty())
      trace::Decoder({reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()})
          .get(saved);
    saved.outcome.interruption = std::max(saved.outcome.interruption, interruption);
    outcomes.push_back(std::move(saved.outcome));
  }
  return outcomes;
}

}  // namespace gaia::cli
