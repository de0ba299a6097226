// gaia-trace export --format perfetto -o FILE TRACE
#include "cli/commands.h"
#include "cli/errors.h"
#include "cli/files.h"
#include "cli/load_trace.h"
#include "cli/perfetto/export.h"

namespace gaia::cli {

int export_command(const std::string& trace_path, const std::string& output_path,
                   JudgingOptions options) {
  prepare(options);
  check_spared(trace_path, "-o", output_path);
  check_writable(output_path);
  const analysis::Model model = load_trace(trace_path);
  const analysis::JudgedRun judged = judge_trace(model, options);
  std::ifstream records = open_for_reading(trace_path);
  std::ofstream out(output_path, std::ios::binary);
  export_perfetto(model, judged, records, out);
  if (!out.flush()) throw Failure("cannot write " + output_path, errno);
  if (judged.report.provenance.device_kernels == 0) {
    std::fputs("note: this trace holds no device times, so the export has no GPU tracks\n", stderr);
  }
  return 0;
}

}  // namespace gaia::cli
