#include "cli/commands/shared_options.h"

#include <charconv>
#include <map>

#include "cli/os/errors.h"
#include "trace/names.h"

namespace gaia::cli {
namespace {

// One that a trace keeps, under the same name.
CLI::Option* add_saved(CLI::App& app, JudgingOptions& options, const char* name,
                       const char* value_name, const char* help) {
  return app
      .add_option_function<std::string>(
          std::string("--") + name,
          [&options, name](const std::string& value) {
            if (!value.empty()) options.saved.push_back({name, value});
          },
          help)
      ->type_name(value_name);
}

void add_saved_flag(CLI::App& app, JudgingOptions& options, const char* name, const char* help) {
  app.add_flag_callback(
      std::string("--") + name,
      [&options, name] {
        options.saved.push_back({name, ""});
      },
      help);
}

void add_repeatable(CLI::App& app, JudgingOptions& options, const char* name,
                    const char* value_name, const char* help) {
  app.add_option_function<Words>(
         std::string("--") + name,
         [&options, name](const Words& values) {
           for (const std::string& value : values) options.saved.push_back({name, value});
         },
         help)
      ->type_name(value_name)
      ->allow_extra_args(false);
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

}  // namespace

void add_summary_options(CLI::App& app, JudgingOptions& options) {
  app.add_option("--sarif", options.sarif_path,
                 "Write the findings as SARIF, for a pull request's lines; - is stdout")
      ->type_name("FILE");
  app.add_option("--markdown", options.markdown_path,
                 "Write a summary in Markdown, or add it to $GITHUB_STEP_SUMMARY; - is stdout")
      ->type_name("FILE");
}

void add_report_options(CLI::App& app, JudgingOptions& options) {
  app.add_option("--json", options.json_path, "Write the report as JSON; - is stdout")
      ->type_name("FILE");
  app.add_option("--html", options.html_path, "Write the report as one self-contained page")
      ->type_name("FILE");
  add_summary_options(app, options);
  add_saved_flag(app, options, trace::option::kStrict, "Let warnings reject");
  app.add_option("--suppressions", options.suppressions_path,
                 "Let off the findings that this file lists, as RULE:GLOB")
      ->type_name("FILE");
}

void add_window_options(CLI::App& app, JudgingOptions& options) {
  add_repeatable(app, options, trace::option::kWindow, "nvtx:GLOB",
                 "Judge these NVTX ranges in place of the inferred windows");
  add_repeatable(app, options, trace::option::kBenchmark, "SELECTOR",
                 "Judge only these: a key, or a glob on a label, function, file:line or kernel");
}

void add_judging_options(CLI::App& app, JudgingOptions& options) {
  add_report_options(app, options);
  add_window_options(app, options);
  app.add_flag("--verbose", options.verbose, "Say why each window was or was not formed");
  add_saved(app, options, trace::option::kClaim, "REGEX",
            "Group 1 of each match in the program's output is a figure that it claims; group 2, "
            "its unit");
  add_saved(app, options, trace::option::kClaimUnit, "UNIT",
            "ns, us, ms, s, or a rate such as GB/s or TFLOP/s");
  add_saved(app, options, trace::option::kClaimWork, "NUMBER",
            "The bytes or operations of one call, to turn a rate into a time");
  add_saved(app, options, trace::option::kClaimFile, "FILE",
            "Look for the claim in this results file, not in the output");
}

void add_determinism_option(CLI::App& app, JudgingOptions& options) {
  add_saved(app, options, trace::option::kDeterminism, "TEXT",
            "bitwise: differing bits reject. auto: only where the reference repeats")
      ->check(CLI::IsMember({"auto", "bitwise"}));
}

void add_same_problem_option(CLI::App& app, JudgingOptions& options) {
  add_saved_flag(app, options, trace::option::kSameProblem,
                 "Give a speed-up even where the two seem to time different problems");
}

void add_run_options(CLI::App& app, RunOptions& options) {
  LaunchOptions& launch = options.launch;
  app.add_option("-o,--output", options.trace_path,
                 "Save the trace here, and not under a unique name")
      ->type_name("TRACE");
  app.add_flag("--light", launch.light,
               "Leave CUPTI out: the same ordering checks, no device times");
  app.add_option_function<double>(
         "--timeout",
         [&launch](double seconds) {
           if (!(seconds > 0)) throw Failure("--timeout takes a positive number of seconds");
           launch.timeout_seconds = seconds;
         },
         "Kill the program and its children after this long")
      ->type_name("SECONDS");
  app.add_option_function<std::string>(
         "--max-log-size",
         [&launch](const std::string& size) { launch.max_log_bytes = parse_log_size(size); },
         "Stop recording once a run's logs take this much, such as 500M; by default 1G")
      ->type_name("SIZE");
  add_judging_options(app, options.judging);
}

}  // namespace gaia::cli
