// gaia-trace analyze TRACE
#include <filesystem>

#include "cli/commands.h"
#include "cli/errors.h"

namespace gaia::cli {

int analyze_command(const std::string& trace_path, JudgingOptions options) {
  prepare(options);
  std::error_code ignored;
  if (std::filesystem::equivalent(trace_path, options.json_path, ignored)) {
    throw Failure("--json would overwrite the trace " + trace_path);
  }
  return deliver(judge_trace(load_trace(trace_path), options), options, stdout);
}

}  // namespace gaia::cli
