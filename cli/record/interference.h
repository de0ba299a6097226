// What only the launcher can notice: a process that uses the driver without the shim or outlives
// the program, and a log that disappears.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <map>
#include <set>
#include <vector>

#include "cli/os/descriptor.h"
#include "trace/records.h"

namespace gaia::cli {

class InterferenceWatch {
 public:
  explicit InterferenceWatch(std::filesystem::path logs);

  // Called every few tens of milliseconds. Starting the driver takes longer than that.
  void inspect(const std::vector<pid_t>& processes);
  // Whether it has used the driver, and has not become another program since.
  [[nodiscard]] bool uses_gpu(pid_t pid) const;
  // Such a process outlived the program and is about to be killed.
  void note_straggler(pid_t pid);
  std::vector<trace::Notice> notices();

 private:
  [[nodiscard]] bool is_recording(pid_t pid) const;

  std::filesystem::path logs_;
  Descriptor removals_;
  std::map<pid_t, std::set<std::filesystem::path>> seen_logs_;  // one for each exec
  std::set<pid_t> reported_;
  std::vector<trace::Notice> notices_;
};

}  // namespace gaia::cli
