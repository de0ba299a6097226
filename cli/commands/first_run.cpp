#include "cli/commands/first_run.h"

#include <cstring>
#include <span>

#include "analysis/model/append.h"
#include "cli/commands/figure_reader.h"
#include "cli/commands/rate_reader.h"
#include "cli/os/files.h"
#include "cli/record/provenance.h"
#include "trace/log_loss.h"
#include "trace/names.h"

namespace gaia::cli {
namespace {

namespace fs = std::filesystem;

// A results file counts only if this run wrote it.
class ClaimSource {
 public:
  explicit ClaimSource(const JudgingOptions& options)
      : ClaimSource(options.given(trace::option::kClaim),
                    options.given(trace::option::kClaimFile)) {}

  [[nodiscard]] bool needs_output() const { return wanted_ && file_.empty(); }

  [[nodiscard]] std::optional<std::string> text(Outcome& outcome) const {
    if (needs_output()) return std::move(outcome.output);
    std::error_code ignored;
    if (!fs::is_regular_file(file_, ignored) || written_at() == written_before_)
      return std::nullopt;
    return read_file(file_);
  }

 private:
  ClaimSource(const std::string* pattern, const std::string* file)
      : wanted_(pattern != nullptr), file_(file != nullptr ? *file : "") {}

  [[nodiscard]] fs::file_time_type written_at() const {
    std::error_code ignored;
    return fs::last_write_time(file_, ignored);
  }

  bool wanted_;
  fs::path file_;
  fs::file_time_type written_before_ = written_at();
};

// The program, its standard input, and each file that an argument names, also as `--option=FILE`.
std::vector<std::string> files_named_by(const std::vector<std::string>& command) {
  std::vector<std::string> files{find_program(command.front()), "/dev/stdin"};
  std::error_code ignored;
  for (const std::string& word : std::span(command).subspan(1)) {
    for (const std::string& name : {word, word.substr(word.find('=') + 1)}) {
      if (fs::is_regular_file(name, ignored)) files.push_back(name);
    }
  }
  return files;
}

std::vector<trace::Figure> figures_and_rates(const analysis::Process& process,
                                             const analysis::Symbols& symbols,
                                             const PrintedText& printed) {
  std::vector<trace::Figure> figures = figures_to_keep(process, symbols, printed);
  analysis::append(figures, impossible_rates(process, printed));
  return figures;
}

}  // namespace

void prepare_run(RunOptions& options) {
  check_complete(options.judging);
  prepare(options.judging);
  check_trace_writable(options.trace_path);
  check_files(options.judging, {{"-o", options.trace_path, OutputKind::trace}},
              files_named_by(options.launch.command));
}

Outcome record_first_run(RunOptions& options, Recording& recording,
                         const std::vector<trace::Property>& more_options) {
  const ClaimSource claim(options.judging);
  options.launch.keep_output = claim.needs_output();
  options.launch.stdout_to_stderr = options.judging.has_report_on_stdout();
  trace::RunBegin run{.role = trace::role::kProgram.traced,
                      .command = options.launch.command,
                      .provenance = gather_provenance(options.launch.command),
                      .options = options.judging.saved};
  analysis::append(run.options, more_options);
  return recording.record(
      std::move(run), options.launch,
      [&](Outcome& outcome) {
        std::vector<trace::Record> attachments;
        // The program may have caught the signal, and ended well half-way.
        if (outcome.interruption != 0) {
          attachments.emplace_back(trace::loss_notice(
              trace::Loss::interruption,
              std::string("the run was interrupted by SIG") + sigabbrev_np(outcome.interruption)));
        }
        if (auto text = claim.text(outcome)) {
          for (trace::Attachment& kept : claim_attachments(options.judging, std::move(*text)))
            attachments.emplace_back(std::move(kept));
        }
        // From here on, the trace's figures stand for the file.
        options.judging.forget(trace::option::kClaimFile);
        return attachments;
      },
      figures_and_rates);
}

}  // namespace gaia::cli
