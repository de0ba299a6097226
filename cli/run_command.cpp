// gaia-trace PROGRAM: record one run, save it, and judge what was saved.
#include <cerrno>
#include <filesystem>
#include <fstream>

#include "cli/commands.h"
#include "cli/errors.h"
#include "cli/output_file.h"
#include "cli/packer.h"
#include "cli/provenance.h"
#include "cli/terminal.h"

namespace gaia::cli {
namespace {

namespace fs = std::filesystem;

trace::RunBegin describe_run(const RunOptions& options) {
  trace::RunBegin run{"trace",
                      options.launch.command,
                      {"calls", "stacks", "clocks", "cpu-time", "pointers", "nvtx"},
                      gather_provenance(options.launch.command),
                      saved_form(options.judging)};
  if (!options.launch.light) run.evidence.emplace_back("cupti");
  return run;
}

void save_trace(const fs::path& path, trace::RunBegin run, const Workspace& workspace,
                const Outcome& outcome) {
  std::ofstream file(path, std::ios::binary);
  trace::TraceWriter writer(file);
  writer.write(std::move(run));
  Packer(writer).pack_folder(workspace.logs());
  for (const trace::Notice& notice : outcome.notices) writer.write(notice);
  std::error_code ignored;
  if (fs::is_empty(workspace.logs(), ignored) && !driver_is_installed()) {
    writer.write(trace::Notice{trace::NoticeKind::driver_missing});
  }
  writer.write(outcome.ending);
  writer.finish();
  if (!file) throw Failure("cannot write " + path.string(), errno);
}

void copy_trace(const fs::path& from, const fs::path& to) {
  std::ofstream file(to, std::ios::binary);
  if (!(file << std::ifstream(from, std::ios::binary).rdbuf() << std::flush)) {
    throw Failure("cannot write " + to.string(), errno);
  }
}

}  // namespace

int run_command(RunOptions options) {
  check_options(options.judging);
  check_writable(options.trace_path.empty() ? "./trace" : options.trace_path);
  options.launch.stdout_to_stderr = options.judging.json_path == "-";
  trace::RunBegin run = describe_run(options);

  const Workspace workspace;
  const Outcome outcome = run_traced(options.launch, workspace);
  // Judged from a private copy: the destination may be /dev/null, or another run's as well.
  const fs::path packed = workspace.root() / "trace";
  save_trace(packed, std::move(run), workspace, outcome);
  const fs::path destination = options.trace_path.empty()
                                   ? reserve_trace_name(options.launch.command.front())
                                   : fs::path(options.trace_path);
  copy_trace(packed, destination);

  const int status =
      deliver(judge_trace(load_trace(packed), options.judging), options.judging, stderr);
  std::fprintf(stderr, "\ntrace: %s\n", printable(destination.string()).c_str());
  return status;
}

}  // namespace gaia::cli
