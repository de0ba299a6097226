#include "cli/commands/judging.h"

#include <unistd.h>

#include <cerrno>

#include "analysis/verdict/verify.h"
#include "cli/commands/claim_reader.h"
#include "cli/commands/gate_result.h"
#include "cli/os/errors.h"
#include "cli/os/files.h"
#include "cli/render/page.h"
#include "cli/render/render.h"
#include "trace/names.h"

namespace gaia::cli {
namespace {

constexpr std::string_view kNvtxPrefix = "nvtx:";

using Saved = std::vector<trace::Property>;

std::string value_of(const Saved& saved, std::string_view key) {
  const auto found = std::ranges::find(saved, key, &trace::Property::key);
  return found == saved.end() ? "" : found->value;
}

analysis::Options analysis_options(const Saved& saved) {
  analysis::Options options;
  for (const auto& [key, value] : saved) {
    if (key == trace::option::kStrict) options.policy.strict = true;
    if (key == trace::option::kDeterminism) options.bitwise = value == "bitwise";
    if (key == trace::option::kRequireCustomKernel) options.require_custom_kernel = true;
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
  if (const std::string pattern = value_of(saved, trace::option::kClaim); !pattern.empty()) {
    return std::make_unique<ClaimReader>(pattern, value_of(saved, trace::option::kClaimUnit),
                                         value_of(saved, trace::option::kClaimWork));
  }
  for (const trace::Property& option : saved) {
    if (option.key.starts_with("claim-")) throw Failure("--" + option.key + " needs --claim");
  }
  return nullptr;
}

void read_claims(const ClaimReader& reader, const analysis::Run& run, const std::string& given_file,
                 analysis::Options& options) {
  if (!given_file.empty()) return reader.read(read_file(given_file), given_file, options);
  const std::string file = value_of(run.header.options, trace::option::kClaimFile);
  if (const std::string* const text = run.attachment(trace::attachment::kClaim)) {
    reader.read(*text, file.empty() ? "the program's output" : file, options);
  } else if (file.empty() && run.option(trace::option::kClaim) != nullptr) {
    options.claim_problem = "the program's output was lost; give the text with --claim-file";
  } else if (file.empty()) {
    options.claim_problem =
        "this trace was recorded without --claim and holds no output; give the text with "
        "--claim-file";
  } else {
    options.claim_problem = "the program did not write " + file;
  }
}

void print(const std::string& text, std::FILE* to) {
  if (std::fwrite(text.data(), 1, text.size(), to) != text.size() || std::fflush(to) != 0) {
    throw Failure("cannot print the report", errno);
  }
}

}  // namespace

const std::string* JudgingOptions::given(std::string_view name) const {
  const auto found = std::ranges::find(saved, name, &trace::Property::key);
  return found == saved.end() ? nullptr : &found->value;
}

void JudgingOptions::forget(std::string_view name) {
  std::erase_if(saved, [&](const trace::Property& option) { return option.key == name; });
}

void prepare(JudgingOptions& options) {
  if (!options.json_path.empty() && options.json_path != "-") check_writable(options.json_path);
  if (!options.html_path.empty()) check_writable(options.html_path);
  if (options.suppressions_path.empty()) return;
  try {
    options.suppressions = analysis::parse_suppressions(read_file(options.suppressions_path));
  } catch (const std::invalid_argument& fault) {
    throw Failure(options.suppressions_path + ": " + fault.what());
  }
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
  if (const auto reader = claim_reader(merged))
    read_claims(*reader, run, value_of(options.saved, trace::option::kClaimFile), chosen);
  return chosen;
}

analysis::JudgedRun judge_trace(const analysis::Model& model, const JudgingOptions& options) {
  const analysis::Run& run = model.runs.front();
  const analysis::Options chosen = options_for(run, options);
  if (run.header.role == trace::role::kGate)
    return analysis::judge_gate(model, read_gate_result(run), chosen);
  if (run.option(trace::option::kVerify) != nullptr) return analysis::judge_verified(model, chosen);
  return analysis::judge_run(run, model.symbols, chosen);
}

int exit_code_of(analysis::Verdict verdict) {
  return std::array{0, 1, 3}.at(static_cast<std::size_t>(verdict));
}

int deliver(const analysis::JudgedRun& judged, const analysis::Symbols& symbols,
            const JudgingOptions& options, std::FILE* text_to) {
  const analysis::Report& report = judged.report;
  const bool json_is_stdout = options.json_path == "-";
  if (json_is_stdout) text_to = stderr;
  // One output that fails costs none of the others. Files go first, since a closed pipe kills.
  std::exception_ptr failure;
  const auto attempt = [&](bool is_wanted, auto&& output) {
    try {
      if (is_wanted) output();
    } catch (const Failure&) {
      if (!failure) failure = std::current_exception();
    }
  };
  attempt(!json_is_stdout && !options.json_path.empty(),
          [&] { write_file(options.json_path, render_json(report)); });
  attempt(!options.html_path.empty(),
          [&] { write_file(options.html_path, render_page(judged, symbols)); });
  attempt(true, [&] { print(render_text(report, Painter(fileno(text_to))), text_to); });
  attempt(json_is_stdout, [&] { print(render_json(report), stdout); });
  if (failure) std::rethrow_exception(failure);
  return exit_code_of(report.verdict);
}

}  // namespace gaia::cli
