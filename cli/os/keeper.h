// A small process between gaia-trace and a program. It adopts the program's orphans, and kills all
// beneath it once gaia-trace ends it or is killed, unless gaia-trace has released them.
#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "cli/os/descriptor.h"

namespace gaia::cli {

struct Launch {
  std::string file;
  std::vector<std::string> command;
  std::vector<std::string> environment;
  std::function<void()> before_exec;  // runs in the program's process
};

class Keeper {
 public:
  // Throws where the program cannot be started. The caller has a SignalInbox.
  explicit Keeper(Launch launch);
  ~Keeper() { end_all(); }
  Keeper(const Keeper&) = delete;
  Keeper& operator=(const Keeper&) = delete;

  [[nodiscard]] pid_t pid() const { return pid_; }
  [[nodiscard]] pid_t program() const { return program_; }

  // Readable where `update` has news to take.
  [[nodiscard]] int descriptor() const { return is_empty_ ? -1 : socket_.get(); }
  void update();
  // As `wait` gives it, once the program has ended.
  [[nodiscard]] std::optional<int> status() const { return status_; }
  // The program has ended, and so have all the processes that it started.
  [[nodiscard]] bool is_empty() const { return is_empty_; }

  // Kills them, and waits until they have gone.
  void end_all();
  // Kills only the `doomed`, waits until they have gone, and lets the others run on unkept.
  void release_all_but(const std::vector<pid_t>& doomed);

 private:
  std::vector<pid_t> bystanders_;  // children from before, such as the shell's `>(tee log)`
  Descriptor socket_;
  pid_t pid_ = 0;
  pid_t program_ = 0;
  std::optional<int> status_;
  bool is_empty_ = false;
};

}  // namespace gaia::cli
