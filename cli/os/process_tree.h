// Processes, as /proc shows them.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string>
#include <unordered_map>
#include <vector>

namespace gaia::cli {

// The processes beneath a subreaper. It is asked while a benchmark runs, so it reads little.
class ProcessTree {
 public:
  // The `excluded` ones are left out with all beneath them.
  explicit ProcessTree(pid_t root, std::vector<pid_t> excluded = {},
                       std::filesystem::path proc = "/proc");

  std::vector<pid_t> descendants();

 private:
  struct Known {
    ino_t inode;  // tells a new process with an old id
    bool is_inside;
  };

  [[nodiscard]] std::vector<pid_t> walk_down() const;
  // For kernels that list no children. No process moves into the tree or out of it, so each needs
  // to be read only once.
  std::vector<pid_t> sort_out_all();
  [[nodiscard]] bool is_excluded(pid_t pid) const;

  pid_t root_;
  std::vector<pid_t> excluded_;
  std::filesystem::path proc_;
  bool lists_children_;
  std::unordered_map<pid_t, Known> known_;
};

// Whether it has mapped the CUDA driver but not the shim, or the shim has no log to write to.
bool uses_driver_untraced(pid_t pid);

bool has_driver_mapped(pid_t pid);

// A process that only waits to be reaped has ended too.
bool has_ended(pid_t pid);

// The name of its program's file. Its arguments may hold secrets.
std::string program_of(pid_t pid);

}  // namespace gaia::cli
