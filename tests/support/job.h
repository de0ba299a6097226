// A command that runs while the test acts on it. Pipes decide when, never a clock.
#pragma once

#include <sys/types.h>

#include "tests/support/workspace.h"

namespace gaia::test {

// It leads a session of its own, starts with every signal as by default, and has a pipe as
// kReadyDescriptor.
class Job {
 public:
  enum class Terminal : bool { none, own };

  Job(const Workspace& workspace, Command command, Terminal terminal = Terminal::none,
      const std::string& redirections = "");
  ~Job();
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;

  void await_ready() const;
  void signal(int number) const;
  void signal_group(int number) const;
  void type(char key) const;
  void hang_up();

  // Waits for the command, and then for every process that holds the pipe. Reads report.json.
  Outcome finish();

 private:
  const Workspace& workspace_;
  Command command_;
  pid_t pid_ = 0;
  int ready_ = -1;
  int terminal_ = -1;
};

}  // namespace gaia::test
