// The Python side of `gate` (harness/): one server for all candidates, with JSON lines both ways.
#pragma once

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
  // Removes its logs and builds.
  void discard(std::size_t number);

  struct Result {
    std::size_t number = 0;
    Json content;
  };
  // Waits for a result, or until `other` is ready to be read, which gives nothing. Throws Failure
  // where the server has ended or gaia-trace is told to stop.
  std::optional<Result> wait(int other = -1);

 private:
  void start(const GateOptions& options, int socket);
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
};

}  // namespace gaia::cli
