#include "cli/judging.h"

#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <fstream>

#include "analysis/judge.h"
#include "analysis/model_builder.h"
#include "cli/errors.h"
#include "cli/output_file.h"
#include "cli/render.h"
#include "trace/trace_file.h"

namespace gaia::cli {
namespace {

constexpr std::string_view kNvtxPrefix = "nvtx:";

analysis::Options analysis_options(const std::vector<trace::Property>& saved) {
  analysis::Options options;
  for (const auto& [key, value] : saved) {
    if (key == "strict") options.strict = true;
    if (key == "window") {
      if (!value.starts_with(kNvtxPrefix) || value == kNvtxPrefix) {
        throw Failure("--window takes nvtx:GLOB, not '" + value + "'");
      }
      options.nvtx_globs.push_back(value.substr(kNvtxPrefix.size()));
    }
  }
  return options;
}

void print(const std::string& text, std::FILE* to) {
  if (std::fwrite(text.data(), 1, text.size(), to) != text.size() || std::fflush(to) != 0) {
    throw Failure("cannot print the report", errno);
  }
}

void write_json(const std::string& path, const std::string& content) {
  std::ofstream file(path, std::ios::binary);
  if (!(file << content << std::flush)) throw Failure("cannot write " + path, errno);
}

}  // namespace

void check_options(const JudgingOptions& options) {
  analysis_options(saved_form(options));
  if (!options.json_path.empty() && options.json_path != "-") check_writable(options.json_path);
}

std::vector<trace::Property> saved_form(const JudgingOptions& options) {
  std::vector<trace::Property> saved;
  if (options.strict) saved.push_back({"strict", ""});
  for (const std::string& window : options.windows) saved.push_back({"window", window});
  return saved;
}

analysis::Model load_trace(const std::string& path) {
  std::error_code ignored;
  if (std::filesystem::is_directory(path, ignored)) throw Failure("cannot read " + path, EISDIR);
  std::ifstream file(path, std::ios::binary);
  if (!file) throw Failure("cannot read " + path, errno);
  try {
    trace::TraceReader reader(file);
    analysis::ModelBuilder builder;
    for (trace::Record record; reader.next(record);) builder.add(std::move(record));
    return std::move(builder).finish();
  } catch (const trace::FormatError& error) {
    throw Failure("cannot read " + path + ": " + error.what());
  }
}

analysis::Report judge_trace(const analysis::Model& model, const JudgingOptions& options) {
  const std::vector<trace::Property> given = saved_form(options);
  std::vector<trace::Property> merged = given;
  for (const trace::Property& saved : model.runs.front().header.options) {
    if (std::ranges::find(given, saved.key, &trace::Property::key) == given.end())
      merged.push_back(saved);
  }
  return analysis::judge(model, analysis_options(merged));
}

int deliver(const analysis::Report& report, const JudgingOptions& options, std::FILE* text_to) {
  if (options.json_path == "-") text_to = stderr;
  print(render_text(report, Painter(fileno(text_to))), text_to);
  if (options.json_path == "-") {
    print(render_json(report), stdout);
  } else if (!options.json_path.empty()) {
    write_json(options.json_path, render_json(report));
  }
  switch (report.verdict) {
    case analysis::Verdict::pass:
      return 0;
    case analysis::Verdict::reject:
      return 1;
    default:
      return 3;
  }
}

}  // namespace gaia::cli
