// From a saved trace to the reports and the exit code: what every judging command ends with.
#pragma once

#include <cstdio>
#include <string>
#include <vector>

#include "analysis/model.h"
#include "analysis/report.h"

namespace gaia::cli {

struct JudgingOptions {
  std::string json_path;  // "-" is stdout
  bool strict = false;
  std::vector<std::string> windows;
};

// Throws where an option is malformed, or the JSON file cannot be written: before a long run.
void check_options(const JudgingOptions& options);

// What a trace keeps of them, so that `analyze` repeats the verdict.
std::vector<trace::Property> saved_form(const JudgingOptions& options);

analysis::Model load_trace(const std::string& path);

// The options that are given replace those that the trace has saved.
analysis::Report judge_trace(const analysis::Model& model, const JudgingOptions& options);

// Prints the text to `text_to`, writes the JSON, and gives the exit code.
int deliver(const analysis::Report& report, const JudgingOptions& options, std::FILE* text_to);

}  // namespace gaia::cli
