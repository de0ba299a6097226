// The Python side of `gate` (harness/): one server for all the candidates of a machine.
#pragma once

#include <deque>
#include <optional>

#include "cli/commands/gate/companion.h"
#include "cli/commands/gate/job.h"
#include "cli/os/terminal.h"

namespace gaia::cli {

class GateServer {
 public:
  explicit GateServer(const GateOptions& options);

  // No number is used twice.
  void submit(std::size_t number, Job& job);

  struct Result {
    std::size_t number = 0;
    Json content;
    std::string gpu;  // its UUID; empty on the CPU
  };
  // The next that has arrived. It and `wait` throw as the Companion's do.
  std::optional<Result> take();
  void wait(std::vector<pollfd>& others) { server_.wait(others); }
  Result await_result();

  // Any thread may call these two for a finished job.
  // The files of which the harness had no copy.
  [[nodiscard]] std::set<std::filesystem::path> read_in_place(std::size_t number) const;
  // Removes its logs and builds.
  void discard(std::size_t number) const;

  // For a batch: the interpreter, the harness and the GPUs, as far as a verdict depends on them.
  [[nodiscard]] const std::optional<std::string>& machine() const { return machine_; }
  // How many jobs it wants to hold at once. None until `machine` is known.
  [[nodiscard]] std::size_t capacity() const { return capacity_; }

 private:
  [[nodiscard]] std::filesystem::path folder_of(std::size_t number) const;

  Companion server_;
  std::optional<Progress> progress_;  // a batch shows its own
  std::optional<std::string> machine_;
  std::size_t capacity_ = 0;
  std::deque<Result> unsubmitted_;
};

}  // namespace gaia::cli
