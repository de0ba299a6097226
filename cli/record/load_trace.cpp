#include "cli/record/load_trace.h"

#include "analysis/lowering/model_builder.h"
#include "cli/os/errors.h"
#include "cli/os/files.h"
#include "cli/record/journal.h"
#include "cli/record/long_names.h"
#include "cli/record/trace_destination.h"
#include "trace/trace_file.h"

namespace gaia::cli {
namespace {

namespace fs = std::filesystem;

analysis::Model read_trace(const fs::path& path) {
  std::ifstream file = open_for_reading(path);
  trace::TraceReader reader(file);
  analysis::ModelBuilder builder;
  for (trace::Record record; reader.next(record);) {
    if (auto* const text = std::get_if<trace::Text>(&record)) cut_if_too_long(text->value);
    builder.add(std::move(record));
  }
  return std::move(builder).finish();
}

}  // namespace

analysis::Model load_trace(const std::string& path) {
  try {
    const std::optional<fs::path> named = journal_named_by(path);
    const fs::path journal = named.value_or(path);
    std::error_code ignored;
    if (fs::is_regular_file(journal / kUnsavedTraceName, ignored))
      return read_trace(journal / kUnsavedTraceName);
    if (is_journal(journal)) return recover_runs(journal);
    if (!named) return read_trace(path);
    throw trace::FormatError(
        "gaia-trace has not finished it (was it killed?), and no run is left in " +
        journal.string());
  } catch (const trace::FormatError& error) {
    throw Failure("cannot read " + path + ": " + error.what());
  }
}

}  // namespace gaia::cli
