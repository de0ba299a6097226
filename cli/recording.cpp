#include "cli/recording.h"

#include "cli/errors.h"
#include "cli/files.h"
#include "cli/provenance.h"

namespace gaia::cli {

namespace fs = std::filesystem;

Recording::Recording(Symbolizer& symbolizer)
    : packer_([this](trace::Record record) { add(std::move(record)); }, symbolizer) {}

void Recording::add(trace::Record record) {
  writer_.write(record);
  builder_.add(std::move(record));
}

void Recording::add_run(trace::RunBegin begin, const fs::path& logs,
                        std::vector<trace::Record> extras, trace::RunEnd end) {
  add(std::move(begin));
  if (!logs.empty()) packer_.pack_folder(logs);
  for (trace::Record& extra : extras) add(std::move(extra));
  add(end);
}

Outcome Recording::record(trace::RunBegin begin, const LaunchOptions& options,
                          const Attach& attach) {
  const Workspace workspace;
  Outcome outcome = run_traced(options, workspace);
  std::vector<trace::Record> extras(outcome.notices.begin(), outcome.notices.end());
  std::error_code ignored;
  if (fs::is_empty(workspace.logs(), ignored) && !driver_is_installed()) {
    extras.emplace_back(trace::Notice{trace::NoticeKind::driver_missing});
  }
  for (trace::Record& attachment : attach(outcome)) extras.push_back(std::move(attachment));
  begin.command = options.command;
  begin.evidence = evidence_of(!options.light);
  add_run(std::move(begin), workspace.logs(), std::move(extras), outcome.ending);
  return outcome;
}

void Recording::save(const fs::path& destination) {
  writer_.finish();
  if (!file_) throw Failure("cannot write " + path_.string(), errno);
  copy_content(path_, destination);
}

std::vector<std::string> evidence_of(bool with_cupti) {
  std::vector<std::string> evidence{"calls", "stacks", "clocks", "cpu-time", "pointers", "nvtx"};
  if (with_cupti) evidence.emplace_back("cupti");
  return evidence;
}

}  // namespace gaia::cli
