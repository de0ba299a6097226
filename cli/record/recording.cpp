#include "cli/record/recording.h"

#include "cli/record/provenance.h"
#include "trace/names.h"

namespace gaia::cli {
namespace {

namespace fs = std::filesystem;

// Whether the program sent SIGTERM or SIGKILL to it, or to a group that it or its parent leads.
bool was_dismissed(const trace::ProcessBegin& process, const fs::path& logs) {
  const std::int64_t pid = process.pid;
  std::error_code ignored;
  return std::ranges::any_of(
      std::array{pid, -pid, -std::int64_t{process.parent_pid}}, [&](std::int64_t target) {
        return fs::exists(logs.string() + trace::kDismissalInfix + std::to_string(target), ignored);
      });
}

// The children that a signal ended. The program's own status tells how it ended.
std::vector<trace::Attachment> killed_children(const analysis::Run& run, pid_t program,
                                               const fs::path& logs) {
  std::vector<trace::Attachment> killed;
  for (const analysis::Process& process : run.processes) {
    if (process.notice(trace::NoticeKind::exited) != nullptr ||
        process.identity.pid == static_cast<std::uint32_t>(program))
      continue;
    killed.push_back({was_dismissed(process.identity, logs) ? trace::attachment::kDismissed
                                                            : trace::attachment::kDied,
                      std::to_string(process.identity.pid)});
  }
  return killed;
}

}  // namespace

Recording::Recording(Symbolizer& symbolizer)
    : packer_([this](trace::Record&& record) { add(std::move(record)); }, symbolizer) {}

void Recording::add(trace::Record&& record) {
  writer_.write(record);
  builder_.add(std::move(record));
}

void Recording::add_run(trace::RunBegin begin, const fs::path& logs,
                        std::vector<trace::Record> extras, trace::RunEnd end) {
  add(std::move(begin));
  if (!logs.empty()) packer_.pack_folder(logs);
  end_run(std::move(extras), end);
}

void Recording::end_run(std::vector<trace::Record> extras, trace::RunEnd end) {
  for (trace::Record& extra : extras) add(std::move(extra));
  add(end);
}

Outcome Recording::record(trace::RunBegin begin, const LaunchOptions& options, const Attach& attach,
                          const ChooseFigures& choose_figures) {
  const fs::path logs = begin_run(begin, options);
  Outcome outcome = run_traced(options, logs);
  add_ended_run(std::move(begin), logs, outcome, attach, choose_figures);
  return outcome;
}

fs::path Recording::begin_run(trace::RunBegin& begin, const LaunchOptions& options) {
  begin.evidence = evidence_of(!options.light);
  return journal_.begin_run(begin);
}

void Recording::add_ended_run(trace::RunBegin begin, const fs::path& logs, Outcome& outcome,
                              const Attach& attach, const ChooseFigures& choose_figures) {
  std::vector<trace::Record> extras(outcome.notices.begin(), outcome.notices.end());
  extras.insert(extras.end(), outcome.stragglers.begin(), outcome.stragglers.end());
  std::error_code ignored;
  if (fs::is_empty(logs, ignored) && !driver_is_installed()) {
    extras.emplace_back(trace::Notice{trace::NoticeKind::driver_missing});
  }
  for (trace::Record& attachment : attach(outcome)) extras.push_back(std::move(attachment));
  journal_.end_run(logs, extras, outcome.ending);

  add(std::move(begin));
  packer_.pack_folder(logs);
  for (trace::Attachment& child : killed_children(model().runs.back(), outcome.pid, logs))
    extras.emplace_back(std::move(child));
  const std::vector<analysis::Process>& processes = model().runs.back().processes;
  for (std::uint32_t i = 0; choose_figures && i < processes.size(); ++i) {
    const PrintedText printed = read_printed_text(logs, processes[i].identity);
    for (trace::Figure figure : choose_figures(processes[i], model().symbols, printed)) {
      figure.process = i;
      extras.emplace_back(figure);
    }
  }
  end_run(std::move(extras), outcome.ending);
}

void Recording::record_results(trace::RunBegin begin, std::vector<trace::Record> results) {
  journal_.end_run(journal_.begin_run(begin), results, {});
  add_run(std::move(begin), {}, std::move(results), {});
}

void Recording::add_source_lines(std::vector<trace::Attachment> lines) {
  for (trace::Attachment& line : lines) add(std::move(line));
}

const Spool& Recording::finish() {
  writer_.finish();
  return spool_;
}

std::optional<fs::path> Recording::keep_files() {
  fs::path whole = folder() / kUnsavedTraceName;
  if (spool_.complete_file() && std::rename(spool_.path().c_str(), whole.c_str()) == 0) {
    drop_logs();
    workspace_.keep();
    return whole;
  }
  if (!is_journal(folder())) return std::nullopt;
  workspace_.keep();
  return folder();
}

std::vector<std::string> evidence_of(bool with_cupti) {
  std::vector<std::string> evidence{"calls", "stacks", "clocks", "cpu-time", "pointers", "nvtx"};
  if (with_cupti) evidence.emplace_back("cupti");
  return evidence;
}

}  // namespace gaia::cli
