// A recording, and the file in which it ends up.
#pragma once

#include <optional>
#include <string>

#include "cli/record/recording.h"
#include "cli/record/trace_destination.h"

namespace gaia::cli {

class TraceSaver {
 public:
  // Where `path` is empty, the trace gets a name that is made from `program`'s.
  TraceSaver(const std::string& path, const std::string& program)
      : destination_(path, program, recording_.folder()) {}

  Recording& recording() { return recording_; }
  [[nodiscard]] const std::filesystem::path& path() const { return destination_.path(); }

  // Ends the recording. Where it cannot be saved, gives why, and where it is kept instead.
  std::optional<std::string> save();

 private:
  Symbolizer symbolizer_;
  Recording recording_{symbolizer_};
  TraceDestination destination_;
};

}  // namespace gaia::cli
