#include "cli/record/journal.h"

#include <sys/stat.h>

#include <csignal>

#include "analysis/lowering/model_builder.h"
#include "cli/os/errors.h"
#include "cli/os/files.h"
#include "cli/record/packer.h"
#include "trace/log_loss.h"
#include "trace/record_codec.h"

namespace gaia::cli {
namespace {

namespace fs = std::filesystem;

constexpr const char* kHeaderName = "header";
constexpr const char* kLogsName = "logs";
constexpr const char* kEndingName = "ending";

fs::path run_folder(const fs::path& journal, int run) {
  return journal / ("run-" + std::to_string(run));
}

void store(const fs::path& path, const std::vector<trace::Record>& records) {
  trace::Encoder encoded;
  trace::encode(records, encoded);
  try {
    write_file(path, {encoded.bytes().begin(), encoded.bytes().end()});
  } catch (const Failure&) {
    // The live run does not depend on it.
  }
}

// Nothing where the file is missing or cut short.
std::optional<std::vector<trace::Record>> fetch(const fs::path& path) {
  try {
    const std::string bytes = read_file(path);
    trace::Decoder from({reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()});
    std::vector<trace::Record> records;
    trace::decode(from, records);
    return records;
  } catch (const std::runtime_error&) {
    return std::nullopt;
  }
}

}  // namespace

fs::path Journal::begin_run(const trace::RunBegin& header) {
  const fs::path folder = run_folder(folder_, ++runs_);
  for (const fs::path& each : {folder, folder / kLogsName}) {
    if (mkdir(each.c_str(), 0700) != 0) throw Failure("cannot make " + each.string(), errno);
  }
  store(folder / kHeaderName, {header});
  return folder / kLogsName;
}

void Journal::end_run(const fs::path& logs, std::vector<trace::Record> extras, trace::RunEnd end) {
  extras.emplace_back(end);
  store(logs.parent_path() / kEndingName, extras);
}

void Journal::drop_runs() {
  std::error_code ignored;
  for (; runs_ > 0; --runs_) fs::remove_all(run_folder(folder_, runs_), ignored);
}

bool is_journal(const fs::path& folder) {
  return fetch(run_folder(folder, 1) / kHeaderName).has_value();
}

analysis::Model recover_runs(const fs::path& folder) {
  analysis::ModelBuilder builder;
  Symbolizer symbolizer;
  Packer packer([&](trace::Record&& record) { builder.add(std::move(record)); }, symbolizer);
  for (int run = 1;; ++run) {
    const fs::path files = run_folder(folder, run);
    auto header = fetch(files / kHeaderName);
    auto ending = fetch(files / kEndingName);
    if (!header || (!ending && run > 1)) break;
    for (trace::Record& record : *header) builder.add(std::move(record));
    packer.pack_folder(files / kLogsName);
    if (run == 1) {
      builder.add(trace::loss_notice(trace::Loss::unfinished,
                                     "gaia-trace has not finished this trace (was it killed?), so "
                                     "only what it left in " +
                                         folder.string() + " was judged"));
    }
    if (!ending) ending = {trace::RunEnd{trace::Ending::signalled, SIGKILL}};
    for (trace::Record& record : *ending) builder.add(std::move(record));
  }
  return std::move(builder).finish();
}

}  // namespace gaia::cli
