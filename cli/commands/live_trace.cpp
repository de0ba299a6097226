#include "cli/commands/live_trace.h"

#include "analysis/report/conclude.h"
#include "cli/os/files.h"
#include "cli/os/terminal.h"

namespace gaia::cli {

LiveTrace::LiveTrace(const std::string& trace_path, const std::string& program,
                     const JudgingOptions& options)
    : saver_(trace_path, program) {
  empty_reports(options);
}

int LiveTrace::save_and_report(const JudgingOptions& options) {
  std::optional<std::string> unsaved = saver_.save();
  analysis::JudgedRun judged = judge_trace(recording().model(), options);
  analysis::Report& report = judged.report;
  if (unsaved) {
    if (report.verdict == analysis::Verdict::pass)
      unsaved->insert(0, "the run would pass, but gaia-trace ");
    report.causes.push_back({analysis::CauseId::trace_not_saved, *unsaved});
    analysis::conclude(report);
  }
  // Printing blocks for as long as its reader stalls.
  signals_.reset();
  const auto name_trace = [&] {
    if (!unsaved) std::fprintf(stderr, "\ntrace: %s\n", printable(saver_.path().string()).c_str());
  };
  try {
    const int status = deliver(judged, recording().model().symbols, options, stderr);
    name_trace();
    return status;
  } catch (const Failure&) {
    name_trace();
    throw;
  }
}

}  // namespace gaia::cli
