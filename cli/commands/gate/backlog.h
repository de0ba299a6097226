// The jobs that wait for a judge, in their order. All but the first few wait on disk, so a long
// manifest takes no more memory than a short one. One thread may push while another pops.
#pragma once

#include <map>
#include <mutex>
#include <optional>

#include "cli/commands/gate/job.h"
#include "cli/os/workspace.h"

namespace gaia::cli {

struct ListedJob {
  Json id;
  Job job;
};

class Backlog {
 public:
  void push(ListedJob listed);
  // There must be one.
  ListedJob pop();

 private:
  bool spill(const ListedJob& listed, std::size_t place);

  std::mutex mutex_;
  std::size_t pushed_ = 0;
  std::size_t popped_ = 0;
  std::map<std::size_t, ListedJob> in_memory_;  // by their places in the order
  std::optional<Workspace> folder_;             // until the last job has left
};

}  // namespace gaia::cli
