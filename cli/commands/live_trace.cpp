#include "cli/commands/live_trace.h"

#include "analysis/report/conclude.h"
#include "cli/commands/source_lines.h"
#include "cli/os/files.h"
#include "cli/os/terminal.h"

namespace gaia::cli {

LiveTrace::LiveTrace(const std::string& trace_path, const std::string& program,
                     const JudgingOptions& options)
    : saver_(trace_path, program) {
  empty_reports(options);
}

analysis::JudgedRun LiveTrace::judge_and_quote(const JudgingOptions& options) {
  try {
    analysis::JudgedRun judged = judge_trace(recording().model(), options);
    recording().add_source_lines(read_source_lines(judged.report, began_));
    quote_source_lines(judged.report, recording().model().runs.front());
    return judged;
  } catch (const std::exception&) {
    // A machine with more memory may yet judge it.
    saver_.save();
    throw;
  }
}

int LiveTrace::save_and_report(const JudgingOptions& options) {
  analysis::JudgedRun judged = judge_and_quote(options);
  std::optional<std::string> unsaved = saver_.save();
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
