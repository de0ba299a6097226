// The command line.
#include <malloc.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <charconv>
#include <map>
#include <string>
#include <vector>

#include "cli/commands.h"
#include "cli/errors.h"
#include "cli/gate/job_options.h"
#include "cli/inherited_state.h"
#include "cli/terminal.h"

namespace gaia::cli {
namespace {

using Words = std::vector<std::string>;

constexpr const char* kRunFooter = R"(Other commands:
  gaia-trace verify PROGRAM                  also force synchronization, and see that results repeat
  gaia-trace gate REFERENCE.py CANDIDATE.py  check a PyTorch kernel's results, and then its speed-up
  gaia-trace analyze TRACE                   judge a saved trace; needs no GPU
  gaia-trace compare BASELINE CANDIDATE      show where the speed-up between two traces came from
  gaia-trace export -o FILE TRACE            write a trace for Perfetto
  gaia-trace explain [RULE]                  list the rules, or describe one
  gaia-trace doctor                          check the driver, the GPU, CUPTI and Python

Exit codes: 0 pass, 1 reject, 2 wrong usage or a failure of the tool, 3 inconclusive

Examples:
  gaia-trace ./bench
  gaia-trace --light --json report.json -- python bench.py --size 4096)";

constexpr const char* kVerifyFooter = R"(Examples:
  gaia-trace verify ./bench
  gaia-trace verify --reference './bench --baseline' -- ./bench --fused)";

constexpr const char* kGateFooter = R"(Examples:
  gaia-trace gate reference.py candidate.py
  gaia-trace gate --baseline eager --dynamic batch_size=1:512 reference.py candidate.py
  gaia-trace gate --batch manifest.jsonl --gpus 0,1 --json results.jsonl)";

void add_report_options(CLI::App& app, JudgingOptions& options) {
  app.add_option("--json", options.json_path, "Write the report as JSON; - is stdout")
      ->type_name("FILE");
  app.add_option("--html", options.html_path, "Write the report as one self-contained page")
      ->type_name("FILE");
  app.add_flag("--strict", options.strict, "Let warnings reject");
  app.add_option("--suppressions", options.suppressions_path,
                 "Let off the findings that this file lists, as RULE:GLOB")
      ->type_name("FILE");
}

void add_window_options(CLI::App& app, JudgingOptions& options) {
  app.add_option("--window", options.windows,
                 "Judge these NVTX ranges in place of the inferred windows")
      ->type_name("nvtx:GLOB")
      ->allow_extra_args(false);
  app.add_option("--benchmark", options.benchmarks,
                 "Judge only these: a key, or a glob on a label, function, file:line or kernel")
      ->type_name("SELECTOR")
      ->allow_extra_args(false);
}

void add_judging_options(CLI::App& app, JudgingOptions& options) {
  add_report_options(app, options);
  add_window_options(app, options);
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
}

void add_determinism_option(CLI::App& app, JudgingOptions& options) {
  app.add_option("--determinism", options.determinism,
                 "bitwise: differing bits reject. auto: only where the reference repeats")
      ->check(CLI::IsMember({"auto", "bitwise"}));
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

std::uint64_t parse_log_size(const std::string& text) {
  const std::map<std::string_view, int> shifts{{"", 0}, {"K", 10}, {"M", 20}, {"G", 30}, {"T", 40}};
  std::uint64_t count = 0;
  const auto [unit, error] = std::from_chars(text.c_str(), text.c_str() + text.size(), count);
  const auto shift = shifts.find(unit);
  if (error != std::errc() || shift == shifts.end() || count > (UINT64_MAX >> shift->second) ||
      (count << shift->second) < trace::kSmallestSegment) {
    throw Failure("--max-log-size takes a whole number of bytes, K, M, G or T, from 64K up, not '" +
                  text + "'");
  }
  return count << shift->second;
}

// What a command that runs a program takes. Gives an exit code as `parse` does.
std::optional<int> parse_run(CLI::App& app, Words words, RunOptions& options) {
  app.formatter_fn([](const CLI::App* self, const std::string& name, CLI::AppFormatMode mode) {
    std::string help = CLI::Formatter().make_help(self, name, mode);
    constexpr std::string_view kUsage = "[OPTIONS]";
    return help.insert(help.find(kUsage) + kUsage.size(), " [--] PROGRAM [ARG...]");
  });
  double timeout = 0;
  app.add_option("-o,--output", options.trace_path,
                 "Save the trace here, and not under a unique name")
      ->type_name("TRACE");
  app.add_flag("--light", options.launch.light,
               "Leave CUPTI out: the same ordering checks, no device times");
  const CLI::Option* const has_timeout =
      app.add_option("--timeout", timeout, "Kill the program and its children after this long")
          ->type_name("SECONDS");
  std::string log_size;
  const CLI::Option* const has_log_size =
      app.add_option("--max-log-size", log_size,
                     "Stop recording once a run's logs take this much, such as 500M; by default 8G")
          ->type_name("SIZE");
  add_judging_options(app, options.judging);

  options.launch.command = take_command(app, words);
  if (const auto status = parse(app, std::move(words))) return *status;
  if (options.launch.command.empty())
    throw Failure("no program to run; see `" + app.get_name() + " --help`");
  if (has_timeout->count() > 0) {
    if (!(timeout > 0)) throw Failure("--timeout takes a positive number of seconds");
    options.launch.timeout_seconds = timeout;
  }
  if (has_log_size->count() > 0) options.launch.max_log_bytes = parse_log_size(log_size);
  return std::nullopt;
}

int run(Words words) {
  CLI::App app(
      "Runs an unmodified program, and says whether all its GPU work lay inside the timed windows.",
      "gaia-trace");
  app.footer(kRunFooter);
  app.set_version_flag("--version", "gaia-trace " GAIA_VERSION);
  RunOptions options;
  if (const auto status = parse_run(app, std::move(words), options)) return *status;
  return run_command(std::move(options));
}

int verify(Words words) {
  CLI::App app(
      "Runs an unmodified program several times: traced, with synchronization forced, and over "
      "poisoned memory.",
      "gaia-trace verify");
  app.footer(kVerifyFooter);
  RunOptions options;
  std::string reference;
  const CLI::Option* const has_reference =
      app.add_option("--reference", reference,
                     "A shell command to compare with: for the speed-up, and for whether results "
                     "must repeat")
          ->type_name("CMD");
  add_determinism_option(app, options.judging);
  if (const auto status = parse_run(app, std::move(words), options)) return *status;
  if (has_reference->count() > 0 && reference.find_first_not_of(" \t") == std::string::npos)
    throw Failure("--reference takes a command");
  return verify_command(std::move(options), reference);
}

int gate(Words words) {
  CLI::App app(
      "Checks a candidate's results against a PyTorch reference, and then whether its speed-up is "
      "real.",
      "gaia-trace gate");
  app.footer(kGateFooter);
  GateOptions options;
  app.add_option("REFERENCE", options.reference, "Defines Model, get_inputs and get_init_inputs");
  app.add_option("CANDIDATE", options.candidate, "Defines ModelNew");
  app.add_option("--batch", options.manifest,
                 "Judge the candidates that this file lists; - is stdin")
      ->type_name("MANIFEST");
  app.add_option("--gpus", options.gpus, "The GPUs to use, each for one candidate at a time")
      ->type_name("0,1")
      ->delimiter(',')
      ->allow_extra_args(false);
  app.add_option("--python", options.python, "The interpreter, with PyTorch installed")
      ->capture_default_str();
  app.add_option("--device", options.device, "cpu checks results only, and never passes")
      ->check(CLI::IsMember({"cuda", "cpu"}));
  app.add_option("-o,--output", options.trace_path,
                 "Save the trace here; for a batch, in this folder")
      ->type_name("TRACE");
  add_report_options(app, options.judging);
  for (const JobOption& option : job_options()) {
    const std::string name = "--" + std::string(option.name);
    const auto take = [&options, &option](const std::string& value) {
      options.job.push_back({option.name, value});
    };
    if (option.kind == JobOption::Kind::flag) {
      app.add_flag_callback(
          name, [take] { take("true"); }, option.help);
    } else {
      app.add_option(name, option.help)
          ->type_name(option.values)
          ->expected(1)
          ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll)
          ->each(take);
    }
  }
  if (const auto status = parse(app, std::move(words))) return *status;
  return gate_command(std::move(options));
}

int analyze(Words words) {
  CLI::App app(
      "Judges a saved trace. Options given at recording apply, unless they are given again.",
      "gaia-trace analyze");
  app.footer("Example:\n  gaia-trace analyze --html report.html bench.gaiatrace");
  std::string trace_path;
  JudgingOptions options;
  app.add_option("TRACE", trace_path, "A file that gaia-trace saved")->required();
  add_judging_options(app, options);
  add_determinism_option(app, options);
  if (const auto status = parse(app, std::move(words))) return *status;
  return analyze_command(trace_path, std::move(options));
}

int explain(Words words) {
  CLI::App app("Lists the rules, or describes one.", "gaia-trace explain");
  app.footer("Example:\n  gaia-trace explain early-start");
  std::string rule;
  app.add_option("RULE", rule, "A rule's id, such as early-start");
  if (const auto status = parse(app, std::move(words))) return *status;
  return explain_command(rule);
}

int compare(Words words) {
  CLI::App app("Shows where a speed-up came from, and gives it only if both traces pass.",
               "gaia-trace compare");
  app.footer("Example:\n  gaia-trace compare before.gaiatrace after.gaiatrace");
  std::string baseline;
  std::string candidate;
  JudgingOptions options;
  app.add_option("BASELINE", baseline, "A saved trace")->required();
  app.add_option("CANDIDATE", candidate, "The trace that is said to be faster")->required();
  add_report_options(app, options);
  add_window_options(app, options);
  if (const auto status = parse(app, std::move(words))) return *status;
  return compare_command(baseline, candidate, std::move(options));
}

int export_trace(Words words) {
  CLI::App app("Writes a saved trace for another viewer.", "gaia-trace export");
  app.footer("Example:\n  gaia-trace export --format perfetto -o bench.pftrace bench.gaiatrace");
  std::string trace_path;
  std::string output_path;
  JudgingOptions options;
  app.add_option("TRACE", trace_path, "A file that gaia-trace saved")->required();
  app.add_option("--format", "The only one, and the default")->check(CLI::IsMember({"perfetto"}));
  app.add_option("-o,--output", output_path, "The file to write")->type_name("FILE")->required();
  add_window_options(app, options);
  if (const auto status = parse(app, std::move(words))) return *status;
  return export_command(trace_path, output_path, std::move(options));
}

int doctor(Words words) {
  CLI::App app(
      "Checks the driver, the GPU, CUPTI and Python, and traces a small benchmark. Exits 1 if a "
      "check fails.",
      "gaia-trace doctor");
  app.footer("Example:\n  gaia-trace doctor --python .venv/bin/python");
  std::string python = "python3";
  app.add_option("--python", python, "The interpreter to check")->capture_default_str();
  if (const auto status = parse(app, std::move(words))) return *status;
  return doctor_command(python);
}

int dispatch(const Words& words) {
  const std::map<std::string, int (*)(Words)> commands{
      {"analyze", analyze},     {"compare", compare}, {"doctor", doctor}, {"explain", explain},
      {"export", export_trace}, {"gate", gate},       {"verify", verify}};
  const auto command = words.empty() ? commands.end() : commands.find(words.front());
  return command != commands.end() ? command->second({words.begin() + 1, words.end()}) : run(words);
}

int fail(const char* message) {
  const auto log = spdlog::stderr_logger_st("gaia-trace");
  log->set_pattern("%n: %l: %v");
  log->error("{}", printable(message));
  return kExitFailure;
}

}  // namespace
}  // namespace gaia::cli

int main(int argc, char** argv) {
  gaia::cli::set_inherited_state_aside();
  // glibc would raise this as tables are freed, and then keep the room of the later ones.
  mallopt(M_MMAP_THRESHOLD, 1 << 20);
  try {
    return gaia::cli::dispatch({argv + 1, argv + argc});
  } catch (const std::bad_alloc&) {
    return gaia::cli::fail("out of memory: judging a trace takes about 100 bytes for each record");
  } catch (const std::exception& error) {
    return gaia::cli::fail(error.what());
  }
}
