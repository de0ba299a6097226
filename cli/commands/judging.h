// From a trace's model to the reports and the exit code: what every judging command ends with.
#pragma once

#include <cstdio>
#include <span>
#include <string>
#include <vector>

#include "analysis/verdict/judge.h"
#include "cli/os/files.h"
#include "cli/render/ci/labelled_report.h"

namespace gaia::cli {

struct JudgingOptions {
  std::string json_path;  // "-" is stdout
  std::string html_path;
  std::string sarif_path;     // "-" is stdout
  std::string markdown_path;  // likewise
  bool verbose = false;
  // Those that a trace keeps, so that `analyze` repeats the verdict. Never the suppressions: a
  // trace from someone else must not be able to excuse itself.
  std::vector<trace::Property> saved;
  std::string suppressions_path;
  std::vector<analysis::Suppression> suppressions;  // set by `prepare`

  // Of the saved ones. Null where it was not given.
  [[nodiscard]] const std::string* given(std::string_view name) const;
  void forget(std::string_view name);
  // Then the text report and the program's own output go to stderr.
  [[nodiscard]] bool has_report_on_stdout() const;
};

// Reads the suppressions before the program can change them, and throws where a report cannot
// be written.
void prepare(JudgingOptions& options);

// `check_outputs` for a command's own files, together with those that these options name.
void check_files(const JudgingOptions& options, std::vector<Output> outputs,
                 std::vector<std::string> inputs);

// After `check_files`, so that no earlier run's report is taken for that of one that is killed.
void empty_reports(const JudgingOptions& options);

// What the trace keeps of the text that --claim searches.
std::vector<trace::Attachment> claim_attachments(const JudgingOptions& options, std::string text);

// Throws where the options are malformed or incomplete, so that no long run is made in vain.
void check_complete(const JudgingOptions& options);

// The options that are given replace those that the trace has saved.
analysis::Options options_for(const analysis::Run& run, const JudgingOptions& options);

// Judges it as the command that made it does.
analysis::JudgedRun judge_trace(const analysis::Model& model, const JudgingOptions& options);

int exit_code_of(analysis::Verdict verdict);

// Writes --sarif and --markdown, where they are given, for any number of reports.
void write_summaries(std::span<const LabelledReport> reports, const JudgingOptions& options);

// Prints the text to `text_to`, writes the other reports, and gives the exit code.
int deliver(const analysis::JudgedRun& judged, const analysis::Symbols& symbols,
            const JudgingOptions& options, std::FILE* text_to);

}  // namespace gaia::cli
