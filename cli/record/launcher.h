// Runs the program under the shim, and sees that no process that uses the GPU outlives the run.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "trace/log_layout.h"
#include "trace/records.h"

namespace gaia::cli {

using Variables = std::map<std::string, std::string>;

struct LaunchOptions {
  std::vector<std::string> command;
  bool light = false;
  std::uint64_t max_log_bytes = trace::kDefaultLogLimit;
  std::optional<double> timeout_seconds;
  bool stdout_to_stderr = false;  // the JSON report has stdout to itself
  bool keep_output = false;       // tee stdout and stderr, to look for a claim in them
  std::string output_file;        // takes both instead
  bool without_input = false;
  bool without_shim = false;
  Variables variables;
};

struct Outcome {
  trace::RunEnd ending;
  std::vector<trace::Notice> notices;
  std::vector<trace::Attachment> stragglers;  // the children that were killed, or left running
  std::string output;
  int interruption = 0;  // the signal with which someone asked gaia-trace itself to stop
  pid_t pid = 0;
};

// The file that the shell would run. Throws where there is none.
std::filesystem::path find_program(const std::string& name);

Outcome run_traced(const LaunchOptions& options, const std::filesystem::path& logs);

}  // namespace gaia::cli
