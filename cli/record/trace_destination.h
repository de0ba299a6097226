// The file that a trace is saved in. From before the program starts until the trace is whole, it
// begins with a note that says where the run's journal is.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "cli/record/spool.h"

namespace gaia::cli {

class TraceDestination {
 public:
  // Where `path` is empty, it takes a unique name that is made from `program`'s. Throws where the
  // file cannot be opened, but not where the disk is full.
  TraceDestination(const std::string& path, const std::string& program,
                   const std::filesystem::path& journal);
  // Takes the note away again, unless it is kept.
  ~TraceDestination();
  TraceDestination(const TraceDestination&) = delete;
  TraceDestination& operator=(const TraceDestination&) = delete;

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

  // Gives 0 or an errno.
  int save(const Spool& trace);
  void keep_note() { is_provisional_ = false; }

 private:
  bool is_new_;
  std::filesystem::path path_;
  std::string note_;
  bool is_provisional_ = true;
};

// Gives 0 or an errno. The file may be a device or a pipe, or another run's as well.
int save_trace(const Spool& trace, const std::filesystem::path& path, const std::string& note = {});

// The journal that the note in this file names. Nothing where it holds no note.
std::optional<std::filesystem::path> journal_named_by(const std::filesystem::path& path);

}  // namespace gaia::cli
