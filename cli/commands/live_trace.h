// The outputs of a command that records: `gaia-trace PROGRAM`, `verify`, and `gate` on one
// candidate.
#pragma once

#include <optional>

#include "cli/commands/judging.h"
#include "cli/os/signal_inbox.h"
#include "cli/record/trace_saver.h"

namespace gaia::cli {

class LiveTrace {
 public:
  // Empties what an earlier run has left under the same names. Where `trace_path` is empty, the
  // trace gets a name that is made from `program`'s.
  LiveTrace(const std::string& trace_path, const std::string& program,
            const JudgingOptions& options);

  Recording& recording() { return saver_.recording(); }

  // Prints the report and the trace's name to stderr, and gives the exit code.
  int save_and_report(const JudgingOptions& options);

 private:
  analysis::JudgedRun judge_and_quote(const JudgingOptions& options);

  // A request to stop waits for the next run, if there is one, and never cuts the trace short.
  std::optional<SignalInbox> signals_{std::in_place};
  TraceSaver saver_;
  std::filesystem::file_time_type began_ = std::filesystem::file_time_type::clock::now();
};

}  // namespace gaia::cli
