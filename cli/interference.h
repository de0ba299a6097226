// What only the launcher can notice: a process that uses the driver without the shim or outlives
// the program, and a log that disappears.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <set>
#include <vector>

#include "cli/descriptor.h"
#include "trace/records.h"

namespace gaia::cli {

class InterferenceWatch {
 public:
  explicit InterferenceWatch(std::filesystem::path logs);

  // Called every few tens of milliseconds. Starting the driver takes longer than that.
  void inspect(const std::vector<pid_t>& processes);
  // The process outlived the program and is about to be killed.
  void note_straggler(pid_t pid);
  std::vector<trace::Notice> notices();

 private:
  std::filesystem::path logs_;
  Descriptor removals_;
  std::set<std::filesystem::path> seen_logs_;
  std::set<pid_t> traced_;
  std::set<pid_t> reported_;
  std::vector<trace::Notice> notices_;
};

}  // namespace gaia::cli
