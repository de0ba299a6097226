// What a live command keeps on disk as it goes, so that it can be judged if gaia-trace is killed:
// a numbered folder for each run, with its header, its logs, and then how it ended.
#pragma once

#include <filesystem>
#include <vector>

#include "analysis/model/model.h"

namespace gaia::cli {

// A header or an ending that the disk has no room for costs only that.
class Journal {
 public:
  explicit Journal(std::filesystem::path folder) : folder_(std::move(folder)) {}

  // Gives the folder for the run's logs, and throws where that cannot be made.
  std::filesystem::path begin_run(const trace::RunBegin& header);
  // `extras` are its notices and attachments.
  void end_run(const std::filesystem::path& logs, std::vector<trace::Record> extras,
               trace::RunEnd end);

  void drop_runs();

 private:
  std::filesystem::path folder_;
  int runs_ = 0;
};

// A whole trace that could be saved nowhere else lies beside the runs, under this name.
inline constexpr const char* kUnsavedTraceName = "unsaved.gaiatrace";

bool is_journal(const std::filesystem::path& folder);

// The first run, and the later ones that had ended. Such a model never passes.
analysis::Model recover_runs(const std::filesystem::path& folder);

}  // namespace gaia::cli
