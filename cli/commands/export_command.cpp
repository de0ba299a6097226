// gaia-trace export --format perfetto -o FILE TRACE
#include "cli/commands/shared_options.h"
#include "cli/os/errors.h"
#include "cli/os/files.h"
#include "cli/record/load_trace.h"
#include "cli/render/perfetto.h"

namespace gaia::cli {
namespace {

int export_command(const std::string& trace_path, const std::string& output_path,
                   JudgingOptions options) {
  prepare(options);
  check_files(options, {{"-o", output_path, OutputKind::perfetto}}, {trace_path});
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

}  // namespace

Action declare_export(CLI::App& app) {
  app.description("Writes a saved trace for another viewer.");
  app.footer("Example:\n  gaia-trace export --format perfetto -o bench.pftrace bench.gaiatrace");
  const auto options = std::make_shared<JudgingOptions>();
  const CLI::Option* const trace =
      app.add_option("TRACE", "A file that gaia-trace saved")->required();
  app.add_option("--format", "The only one, and the default")->check(CLI::IsMember({"perfetto"}));
  const CLI::Option* const output =
      app.add_option("-o,--output", "The file to write")->type_name("FILE")->required();
  add_window_options(app, *options);
  return [=](const Words& /*program*/) {
    return export_command(trace->as<std::string>(), output->as<std::string>(), *options);
  };
}

}  // namespace gaia::cli
