#include "cli/live_trace.h"

#include <fmt/core.h>

#include "cli/files.h"
#include "cli/terminal.h"

namespace gaia::cli {

LiveTrace::LiveTrace(const std::string& trace_path, const std::string& program,
                     const JudgingOptions& options)
    : destination_(trace_path, program, recording_.folder()) {
  if (options.json_path != "-") empty_if_present(options.json_path);
  empty_if_present(options.html_path);
}

std::optional<analysis::Cause> LiveTrace::save() {
  const Spool& trace = recording_.finish();
  int error = destination_.save(trace);
  // The logs take several times the room that their trace needs.
  if (is_out_of_space(error) && on_one_disk(destination_.path(), recording_.folder())) {
    recording_.drop_logs();
    error = destination_.save(trace);
  }
  if (error == 0) {
    recording_.remove_files();
    return std::nullopt;
  }
  std::string message = fmt::format("cannot write {}: {}", destination_.path().string(),
                                    std::generic_category().message(error));
  if (const auto kept = recording_.keep_files()) {
    destination_.keep_note();
    message += "; `gaia-trace analyze` can read " + kept->string();
  }
  return analysis::Cause{"trace-not-saved", message};
}

int LiveTrace::save_and_report(const JudgingOptions& options) {
  std::optional<analysis::Cause> unsaved = save();
  analysis::JudgedRun judged = judge_trace(recording_.model(), options);
  analysis::Report& report = judged.report;
  if (unsaved) {
    if (report.verdict == analysis::Verdict::pass) {
      unsaved->message.insert(0, "the run would pass, but gaia-trace ");
      report.verdict = analysis::Verdict::inconclusive;
      report.speedup.reset();
      for (analysis::BenchmarkSummary& benchmark : report.benchmarks) benchmark.speedup.reset();
    }
    report.causes.push_back(*unsaved);
  }
  // Printing blocks for as long as its reader stalls.
  signals_.reset();
  const auto name_trace = [&] {
    if (!unsaved)
      std::fprintf(stderr, "\ntrace: %s\n", printable(destination_.path().string()).c_str());
  };
  try {
    const int status = deliver(judged, recording_.model().symbols, options, stderr);
    name_trace();
    return status;
  } catch (const Failure&) {
    name_trace();
    throw;
  }
}

}  // namespace gaia::cli
