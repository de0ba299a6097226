#include "cli/first_run.h"

#include "analysis/append.h"
#include "cli/files.h"
#include "cli/provenance.h"
#include "cli/terminal.h"

namespace gaia::cli {
namespace {

namespace fs = std::filesystem;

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

Outcome record_first_run(RunOptions& options, Recording& recording,
                         const std::vector<trace::Property>& more_options) {
  check_complete(options.judging);
  prepare(options.judging);
  check_trace_writable(options.trace_path);
  const ClaimSource claim(options.judging);
  options.launch.keep_output = claim.needs_output();
  options.launch.stdout_to_stderr = options.judging.json_path == "-";
  trace::RunBegin run{.role = "trace",
                      .provenance = gather_provenance(options.launch.command),
                      .options = saved_form(options.judging)};
  analysis::append(run.options, more_options);
  options.judging.claim_file.clear();  // from here on, the trace's copy stands for it
  return recording.record(std::move(run), options.launch, [&](Outcome& outcome) {
    std::vector<trace::Record> attachments;
    if (auto text = claim.text(outcome))
      attachments.emplace_back(trace::Attachment{kClaimAttachment, std::move(*text)});
    return attachments;
  });
}

int save_and_report(Recording& recording, const std::string& trace_path, const std::string& program,
                    const JudgingOptions& options) {
  const fs::path destination =
      trace_path.empty() ? reserve_trace_name(program) : fs::path(trace_path);
  recording.save(destination);
  const int status =
      deliver(judge_trace(recording.model(), options), recording.model().symbols, options, stderr);
  std::fprintf(stderr, "\ntrace: %s\n", printable(destination.string()).c_str());
  return status;
}

}  // namespace gaia::cli
