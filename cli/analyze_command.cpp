// gaia-trace analyze TRACE
#include "cli/commands.h"
#include "cli/files.h"
#include "cli/load_trace.h"

namespace gaia::cli {

int analyze_command(const std::string& trace_path, JudgingOptions options) {
  prepare(options);
  check_spared(trace_path, "--json", options.json_path);
  check_spared(trace_path, "--html", options.html_path);
  const analysis::Model model = load_trace(trace_path);
  return deliver(judge_trace(model, options), model.symbols, options, stdout);
}

}  // namespace gaia::cli
