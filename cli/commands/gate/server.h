// The Python side of `gate` (harness/): one server for all candidates, with JSON lines both ways.
#pragma once

#include <deque>
#include <optional>

#include "cli/commands/gate/job.h"
#include "cli/os/keeper.h"
#include "cli/os/line_reader.h"
#include "cli/os/signal_inbox.h"
#include "cli/os/terminal.h"

namespace gaia::cli {

class GateServer {
 public:
  explicit GateServer(const GateOptions& options);
  GateServer(const GateServer&) = delete;
  GateServer& operator=(const GateServer&) = delete;

  // Gives the job's number.
  std::size_t submit(Job& job);
  // Of a finished job: the files of which the harness had no copy.
  [[nodiscard]] std::set<std::filesystem::path> read_in_place(std::size_t number) const;
  // Removes its logs and builds.
  void discard(std::size_t number);

  struct Result {
    std::size_t number = 0;
    Json content;
  };
  // Waits for a result. It gives nothing once `other` is ready to be read, or `machine` is known.
  // Throws Failure where the server has ended or gaia-trace is told to stop.
  std::optional<Result> wait(int other = -1);

  // For a batch: the interpreter, the harness and the GPUs, as far as a verdict depends on them.
  [[nodiscard]] const std::optional<std::string>& machine() const { return machine_; }

 private:
  void start(const GateOptions& options, int socket);
  [[nodiscard]] std::filesystem::path folder_of(std::size_t number) const;
  void send(const Json& message);
  std::optional<Result> take_result();
  [[noreturn]] void report_end() const;

  Workspace workspace_;
  SignalInbox signals_;
  Descriptor socket_;
  LineReader messages_{-1};
  Progress progress_;
  std::optional<Keeper> server_;
  std::size_t jobs_ = 0;
  std::optional<std::string> machine_;
  std::deque<Result> unsubmitted_;
};

}  // namespace gaia::cli
