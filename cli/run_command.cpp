// gaia-trace PROGRAM: record one run, save it, and judge what was saved.
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <fstream>

#include "cli/commands.h"
#include "cli/errors.h"
#include "cli/files.h"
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
                const Outcome& outcome, const std::optional<std::string>& claim_text) {
  std::ofstream file(path, std::ios::binary);
  trace::TraceWriter writer(file);
  writer.write(std::move(run));
  Packer(writer).pack_folder(workspace.logs());
  for (const trace::Notice& notice : outcome.notices) writer.write(notice);
  std::error_code ignored;
  if (fs::is_empty(workspace.logs(), ignored) && !driver_is_installed()) {
    writer.write(trace::Notice{trace::NoticeKind::driver_missing});
  }
  if (claim_text) writer.write(trace::Attachment{kClaimAttachment, *claim_text});
  writer.write(outcome.ending);
  writer.finish();
  if (!file) throw Failure("cannot write " + path.string(), errno);
}

// A results file counts only if this run wrote it.
class ClaimSource {
 public:
  explicit ClaimSource(const JudgingOptions& options)
      : wanted_(!options.claim.empty()), file_(options.claim_file) {}

  [[nodiscard]] bool needs_output() const { return wanted_ && file_.empty(); }

  [[nodiscard]] std::optional<std::string> text(Outcome& outcome) const {
    if (needs_output()) return std::move(outcome.output);
    std::error_code ignored;
    if (!fs::is_regular_file(file_, ignored) || written_at() == written_before_)
      return std::nullopt;
    return read_file(file_);
  }

 private:
  [[nodiscard]] fs::file_time_type written_at() const {
    std::error_code ignored;
    return fs::last_write_time(file_, ignored);
  }

  bool wanted_;
  fs::path file_;
  fs::file_time_type written_before_ = written_at();
};

}  // namespace

int run_command(RunOptions options) {
  check_complete(options.judging);
  prepare(options.judging);
  const ClaimSource claim(options.judging);
  options.launch.keep_output = claim.needs_output();
  if (!options.trace_path.empty()) {
    check_writable(options.trace_path);
  } else if (access(".", W_OK) != 0) {
    throw Failure("cannot write a trace in this folder (choose a file with -o)", errno);
  }
  options.launch.stdout_to_stderr = options.judging.json_path == "-";
  trace::RunBegin run = describe_run(options);

  const Workspace workspace;
  Outcome outcome = run_traced(options.launch, workspace);
  const std::optional<std::string> claim_text = claim.text(outcome);
  options.judging.claim_file.clear();  // from here on, the trace's copy stands for it
  // Judged from a private copy: the destination may be /dev/null, or another run's as well.
  const fs::path packed = workspace.root() / "trace";
  save_trace(packed, std::move(run), workspace, outcome, claim_text);
  const fs::path destination = options.trace_path.empty()
                                   ? reserve_trace_name(options.launch.command.front())
                                   : fs::path(options.trace_path);
  write_file(destination, read_file(packed));

  const int status =
      deliver(judge_trace(load_trace(packed), options.judging), options.judging, stderr);
  std::fprintf(stderr, "\ntrace: %s\n", printable(destination.string()).c_str());
  return status;
}

}  // namespace gaia::cli
