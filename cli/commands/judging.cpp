#include "cli/commands/judging.h"

#include <unistd.h>

#include <cerrno>

#include "analysis/model/append.h"
#include "analysis/verdict/verify.h"
#include "cli/commands/claim_reader.h"
#include "cli/commands/gate_result.h"
#include "cli/commands/source_lines.h"
#include "cli/os/errors.h"
#include "cli/render/ci/markdown.h"
#include "cli/render/ci/sarif.h"
#include "cli/render/page.h"
#include "cli/render/render.h"
#include "trace/names.h"

namespace gaia::cli {
namespace {

constexpr std::string_view kNvtxPrefix = "nvtx:";

using Saved = std::vector<trace::Property>;

analysis::Options analysis_options(const Saved& saved) {
  analysis::Options options;
  for (const auto& [key, value] : saved) {
    if (key == trace::option::kStrict) options.policy.strict = true;
    if (key == trace::option::kDeterminism) options.bitwise = value == "bitwise";
    if (key == trace::option::kRequireCustomKernel) options.require_custom_kernel = true;
    if (key == trace::option::kSameProblem) options.is_same_problem = true;
    if (key == trace::option::kBenchmark) options.selectors.push_back(value);
    if (key == trace::option::kWindow) {
      if (!value.starts_with(kNvtxPrefix) || value == kNvtxPrefix) {
        throw Failure("--window takes nvtx:GLOB, not '" + value + "'");
      }
      options.nvtx_globs.push_back(value.substr(kNvtxPrefix.size()));
    }
  }
  return options;
}

// Null without --claim.
std::unique_ptr<ClaimReader> claim_reader(const Saved& saved) {
  if (const std::string pattern = trace::property_of(saved, trace::option::kClaim);
      !pattern.empty()) {
    return std::make_unique<ClaimReader>(pattern,
                                         trace::property_of(saved, trace::option::kClaimUnit),
                                         trace::property_of(saved, trace::option::kClaimWork));
  }
  for (const trace::Property& option : saved) {
    if (option.key.starts_with("claim-")) throw Failure("--" + option.key + " needs --claim");
  }
  return nullptr;
}

std::string source_of_claims(const Saved& saved) {
  const std::string file = trace::property_of(saved, trace::option::kClaimFile);
  return file.empty() ? "the program's output" : file;
}

// What the reader's pattern matches in the text that was given, or matched when the run was made.
ClaimMatches matches_for(const ClaimReader& reader, const analysis::Run& run, const Saved& given) {
  if (const std::string file = trace::property_of(given, trace::option::kClaimFile); !file.empty())
    return reader.search(read_file(file), file);
  const Saved& saved = run.header.options;
  if (const std::string* const text = run.attachment(trace::attachment::kClaim))
    return reader.search(*text, source_of_claims(saved));

  const auto without_text = [](const std::string& why) {
    return ClaimMatches{.problem = why + "; give the text with --claim-file"};
  };
  const std::string pattern = trace::property_of(saved, trace::option::kClaim);
  const std::string new_pattern = trace::property_of(given, trace::option::kClaim);
  if (pattern.empty())
    return without_text("this trace was recorded without --claim and holds no output");
  if (!new_pattern.empty() && new_pattern != pattern)
    return without_text("this trace holds only the figures that its own --claim matched");
  if (const std::string* const figures = run.attachment(trace::attachment::kClaimFigures)) {
    const std::string* const problem = run.attachment(trace::attachment::kClaimProblem);
    return {*figures, problem != nullptr ? *problem : ""};
  }
  const std::string file = trace::property_of(saved, trace::option::kClaimFile);
  return file.empty() ? without_text("the program's output was lost")
                      : ClaimMatches{.problem = "the program did not write " + file};
}

void print(const std::string& text, std::FILE* to) {
  if (std::fwrite(text.data(), 1, text.size(), to) != text.size() || std::fflush(to) != 0) {
    throw Failure("cannot print the report", errno);
  }
}

bool is_stdout(const Output& output) {
  return output.path == "-" && output.kind != OutputKind::page;
}

bool is_appended(const Output& output) {
  return output.kind == OutputKind::summary && is_step_summary(output.path);
}

// Those that are given.
std::vector<Output> reports_of(const JudgingOptions& options) {
  std::vector<Output> outputs{{"--json", options.json_path, OutputKind::report},
                              {"--html", options.html_path, OutputKind::page},
                              {"--sarif", options.sarif_path, OutputKind::sarif},
                              {"--markdown", options.markdown_path, OutputKind::summary}};
  std::erase_if(outputs, [](const Output& output) { return output.path.empty(); });
  return outputs;
}

std::vector<Output> report_files_of(const JudgingOptions& options) {
  std::vector<Output> outputs = reports_of(options);
  if (std::erase_if(outputs, is_stdout) > 1) throw Failure("only one report can go to stdout");
  return outputs;
}

void write_report(const Output& output, const std::string& content) {
  if (is_stdout(output)) return print(content, stdout);
  // The program may have written a file of its own under that name meanwhile.
  check_outputs({output}, {});
  // The blank line ends whatever paragraph or table the summary has so far.
  is_appended(output) ? append_to_file(output.path, "\n\n" + content)
                      : write_file(output.path, content);
}

std::string render_summary(OutputKind kind, std::span<const LabelledReport> reports) {
  const Checkout checkout(std::filesystem::current_path());
  return kind == OutputKind::sarif ? render_sarif(reports, checkout)
                                   : render_markdown(reports, checkout);
}

// One output that fails costs none of the others. Files go first, since a closed pipe kills.
void write_each(const std::vector<Output>& outputs, auto&& render, auto&& print_text) {
  std::exception_ptr failure;
  const auto attempt = [&](auto&& write) {
    try {
      write();
    } catch (const Failure&) {
      if (!failure) failure = std::current_exception();
    }
  };
  const auto write_those = [&](bool to_stdout) {
    for (const Output& output : outputs) {
      if (is_stdout(output) == to_stdout)
        attempt([&] { write_report(output, render(output.kind)); });
    }
  };
  write_those(false);
  attempt(print_text);
  write_those(true);
  if (failure) std::rethrow_exception(failure);
}

}  // namespace

bool JudgingOptions::has_report_on_stdout() const {
  return std::ranges::any_of(reports_of(*this), is_stdout);
}

const std::string* JudgingOptions::given(std::string_view name) const {
  return trace::find_property(saved, name);
}

void JudgingOptions::forget(std::string_view name) {
  std::erase_if(saved, [&](const trace::Property& option) { return option.key == name; });
}

void prepare(JudgingOptions& options) {
  for (const Output& output : report_files_of(options)) check_writable(output.path);
  if (options.suppressions_path.empty()) return;
  try {
    options.suppressions = analysis::parse_suppressions(read_file(options.suppressions_path));
  } catch (const std::invalid_argument& fault) {
    throw Failure(options.suppressions_path + ": " + fault.what());
  }
}

void check_files(const JudgingOptions& options, std::vector<Output> outputs,
                 std::vector<std::string> inputs) {
  analysis::append(outputs, report_files_of(options));
  inputs.push_back(options.suppressions_path);
  inputs.push_back(trace::property_of(options.saved, trace::option::kClaimFile));
  check_outputs(outputs, inputs);
}

void empty_reports(const JudgingOptions& options) {
  for (const Output& output : report_files_of(options)) {
    if (!is_appended(output)) empty_if_present(output.path);
  }
}

std::vector<trace::Attachment> claim_attachments(const JudgingOptions& options, std::string text) {
  ClaimMatches matches =
      claim_reader(options.saved)->search(std::move(text), source_of_claims(options.saved));
  return {{trace::attachment::kClaimFigures, std::move(matches.figures)},
          {trace::attachment::kClaimProblem, std::move(matches.problem)}};
}

void check_complete(const JudgingOptions& options) {
  analysis_options(options.saved);
  claim_reader(options.saved);
}

analysis::Options options_for(const analysis::Run& run, const JudgingOptions& options) {
  Saved merged = options.saved;
  for (const trace::Property& saved : run.header.options) {
    // A new pattern does not inherit the old one's unit or work.
    const bool replaced =
        options.given(saved.key) != nullptr ||
        (saved.key.starts_with("claim-") && options.given(trace::option::kClaim) != nullptr);
    if (!replaced) merged.push_back(saved);
  }
  analysis::Options chosen = analysis_options(merged);
  chosen.policy.suppressions = options.suppressions;
  chosen.explains = options.verbose;
  if (const auto reader = claim_reader(merged))
    reader->read(matches_for(*reader, run, options.saved), chosen);
  return chosen;
}

analysis::JudgedRun judge_trace(const analysis::Model& model, const JudgingOptions& options) {
  const analysis::Run& run = model.runs.front();
  const analysis::Options chosen = options_for(run, options);
  analysis::JudgedRun judged;
  if (run.header.role == trace::role::kGate) {
    judged = analysis::judge_gate(model, read_gate_result(run), chosen);
  } else if (run.option(trace::option::kVerify) != nullptr) {
    judged = analysis::judge_verified(model, chosen);
  } else {
    judged = analysis::judge_run(run, model.symbols, chosen);
  }
  quote_source_lines(judged.report, run);
  return judged;
}

int exit_code_of(analysis::Verdict verdict) {
  return std::array{0, 1, 3}.at(static_cast<std::size_t>(verdict));
}

void write_summaries(std::span<const LabelledReport> reports, const JudgingOptions& options) {
  write_each(
      reports_of({.sarif_path = options.sarif_path, .markdown_path = options.markdown_path}),
      [&](OutputKind kind) { return render_summary(kind, reports); }, [] {});
}

int deliver(const analysis::JudgedRun& judged, const analysis::Symbols& symbols,
            const JudgingOptions& options, std::FILE* text_to) {
  const analysis::Report& report = judged.report;
  if (options.has_report_on_stdout()) text_to = stderr;
  const auto render = [&](OutputKind kind) {
    if (kind == OutputKind::report) return render_json(report);
    if (kind == OutputKind::page) return render_page(judged, symbols);
    return render_summary(kind, std::array{LabelledReport{"", report_json(report)}});
  };
  write_each(reports_of(options), render,
             [&] { print(render_text(report, Painter(fileno(text_to))), text_to); });
  return exit_code_of(report.verdict);
}

}  // namespace gaia::cli
