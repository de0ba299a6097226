// gaia-trace summarize --sarif FILE --markdown FILE REPORT...
#include <map>

#include "cli/commands/gate/batch_results.h"
#include "cli/commands/shared_options.h"
#include "cli/os/errors.h"

namespace gaia::cli {
namespace {

// A file holds one report, or a line for each of a batch's results. The last of an id counts.
void read_reports(const std::string& path, std::vector<LabelledReport>& reports) {
  std::ifstream file = open_for_reading(path);
  std::map<std::string, std::size_t> indices;
  while (!(file >> std::ws).eof()) {
    Json json;
    file >> json;
    if (!json.contains("verdict")) throw Failure(path + " holds no report of gaia-trace's");
    const Json& id = member(json, "id");
    const std::string label =
        id.is_null() ? std::filesystem::path(path).stem().string() : name_of_id(id);
    const auto [slot, is_new] = indices.try_emplace(label, reports.size());
    if (is_new) reports.emplace_back();
    reports[slot->second] = {label, std::move(json)};
  }
  // It is what a run leaves that was killed, so it must not read as nothing to report.
  if (indices.empty()) throw Failure(path + " is empty");
}

int summarize_command(const Words& paths, const JudgingOptions& options) {
  if (options.sarif_path.empty() && options.markdown_path.empty())
    throw Failure("summarize needs --sarif or --markdown");
  check_files(options, {}, paths);
  empty_reports(options);
  std::vector<LabelledReport> reports;
  std::string subject;
  try {
    for (const std::string& path : paths) read_reports(subject = path, reports);
    subject = "a report";
    write_summaries(reports, options);
  } catch (const Json::exception& error) {
    throw Failure(subject + " is malformed: " + error.what());
  }
  return 0;
}

}  // namespace

Action declare_summarize(CLI::App& app) {
  app.description("Joins JSON reports, or a batch's results, in one SARIF file or one summary.");
  app.footer("Example:\n  gaia-trace summarize --sarif gaia.sarif attention.json softmax.json");
  const auto options = std::make_shared<JudgingOptions>();
  const auto paths = std::make_shared<Words>();
  app.add_option("REPORT", *paths, "Files that --json wrote");
  add_summary_options(app, *options);
  return [=](const Words& /*program*/) { return summarize_command(*paths, *options); };
}

}  // namespace gaia::cli
