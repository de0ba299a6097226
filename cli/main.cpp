// The command line.
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <string>
#include <vector>

#include "cli/commands.h"
#include "cli/errors.h"
#include "cli/terminal.h"

namespace gaia::cli {
namespace {

using Words = std::vector<std::string>;

constexpr const char* kRunFooter = R"(Other commands:
  gaia-trace analyze TRACE    judge a saved trace; needs no GPU
  gaia-trace explain [RULE]   list the rules, or describe one

Exit codes: 0 pass, 1 reject, 2 wrong usage or a failure of the tool, 3 inconclusive

Examples:
  gaia-trace ./bench
  gaia-trace --light --json report.json -- python bench.py --size 4096)";

void add_judging_options(CLI::App& app, JudgingOptions& options) {
  app.add_option("--json", options.json_path, "Write the report as JSON; - is stdout")
      ->type_name("FILE");
  app.add_flag("--strict", options.strict, "Let warnings reject");
  app.add_option("--window", options.windows,
                 "Judge these NVTX ranges in place of the inferred windows")
      ->type_name("nvtx:GLOB")
      ->allow_extra_args(false);
  app.add_option("--benchmark", options.benchmarks,
                 "Judge only these: a key, or a glob on a label, function, file:line or kernel")
      ->type_name("SELECTOR")
      ->allow_extra_args(false);
  app.add_option("--claim", options.claim,
                 "Group 1 of each match in the program's output is a figure that it claims; group "
                 "2, its unit")
      ->type_name("REGEX");
  app.add_option("--claim-unit", options.claim_unit,
                 "ns, us, ms, s, or a rate such as GB/s or TFLOP/s")
      ->type_name("UNIT");
  app.add_option("--claim-work", options.claim_work,
                 "The bytes or operations of one call, to turn a rate into a time")
      ->type_name("NUMBER");
  app.add_option("--claim-file", options.claim_file,
                 "Look for the claim in this results file, not in the output")
      ->type_name("FILE");
  app.add_option("--suppressions", options.suppressions_path,
                 "Let off the findings that this file lists, as RULE:GLOB")
      ->type_name("FILE");
}

// Gives an exit code where the words only asked for help or the version.
std::optional<int> parse(CLI::App& app, Words words) {
  std::ranges::reverse(words);
  try {
    app.parse(words);
  } catch (const CLI::Success& done) {
    return app.exit(done);
  } catch (const CLI::ParseError& error) {
    throw Failure(std::string(error.what()) + "; see `" + app.get_name() + " --help`");
  }
  return std::nullopt;
}

// Our options end at `--` or at the first word that is neither an option nor an option's value.
// All that follows is the program's, whatever it looks like.
Words take_command(const CLI::App& app, Words& words) {
  auto word = words.begin();
  while (word != words.end() && word->starts_with('-') && *word != "--") {
    const CLI::Option* const option = app.get_option_no_throw(*word++);
    if (option != nullptr && option->get_items_expected_max() > 0 && word != words.end()) ++word;
  }
  Words command(word != words.end() && *word == "--" ? word + 1 : word, words.end());
  words.erase(word, words.end());
  return command;
}

int run(Words words) {
  CLI::App app(
      "Runs an unmodified program, and says whether all its GPU work lay inside the timed windows.",
      "gaia-trace");
  app.formatter_fn([](const CLI::App* self, const std::string& name, CLI::AppFormatMode mode) {
    std::string help = CLI::Formatter().make_help(self, name, mode);
    constexpr std::string_view kUsage = "[OPTIONS]";
    return help.insert(help.find(kUsage) + kUsage.size(), " [--] PROGRAM [ARG...]");
  });
  app.footer(kRunFooter);
  app.set_version_flag("--version", "gaia-trace " GAIA_VERSION);
  RunOptions options;
  double timeout = 0;
  app.add_option("-o,--output", options.trace_path,
                 "Save the trace here, and not under a unique name")
      ->type_name("TRACE");
  app.add_flag("--light", options.launch.light,
               "Leave CUPTI out: the same ordering checks, no device times");
  const CLI::Option* const has_timeout =
      app.add_option("--timeout", timeout, "Kill the program and its children after this long")
          ->type_name("SECONDS");
  add_judging_options(app, options.judging);

  options.launch.command = take_command(app, words);
  if (const auto status = parse(app, std::move(words))) return *status;
  if (options.launch.command.empty()) throw Failure("no program to run; see `gaia-trace --help`");
  if (has_timeout->count() > 0) {
    if (!(timeout > 0)) throw Failure("--timeout takes a positive number of seconds");
    options.launch.timeout_seconds = timeout;
  }
  return run_command(std::move(options));
}

int analyze(Words words) {
  CLI::App app(
      "Judges a saved trace. Options given at recording apply, unless they are given again.",
      "gaia-trace analyze");
  std::string trace_path;
  JudgingOptions options;
  app.add_option("TRACE", trace_path, "A file that gaia-trace saved")->required();
  add_judging_options(app, options);
  if (const auto status = parse(app, std::move(words))) return *status;
  return analyze_command(trace_path, std::move(options));
}

int explain(Words words) {
  CLI::App app("Lists the rules, or describes one.", "gaia-trace explain");
  std::string rule;
  app.add_option("RULE", rule, "A rule's id, such as early-start");
  if (const auto status = parse(app, std::move(words))) return *status;
  return explain_command(rule);
}

int dispatch(const Words& words) {
  const std::string first = words.empty() ? "" : words.front();
  if (first == "analyze") return analyze({words.begin() + 1, words.end()});
  if (first == "explain") return explain({words.begin() + 1, words.end()});
  // Kept free, so that no script comes to rely on their running a program of that name.
  for (const char* const reserved : {"verify", "gate", "compare", "export", "doctor"}) {
    if (first == reserved) {
      throw Failure("this release has no `" + first +
                    "` command; to trace a program of that name, put -- before it");
    }
  }
  return run(words);
}

}  // namespace
}  // namespace gaia::cli

int main(int argc, char** argv) {
  try {
    return gaia::cli::dispatch({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    const auto log = spdlog::stderr_logger_st("gaia-trace");
    log->set_pattern("%n: %l: %v");
    log->error("{}", gaia::cli::printable(error.what()));
    return gaia::cli::kExitFailure;
  }
}
