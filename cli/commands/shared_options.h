// The options that several commands have.
#pragma once

#include "cli/commands/commands.h"
#include "cli/commands/first_run.h"

namespace gaia::cli {

// --sarif and --markdown, which are among the report options.
void add_summary_options(CLI::App& app, JudgingOptions& options);
void add_report_options(CLI::App& app, JudgingOptions& options);
void add_window_options(CLI::App& app, JudgingOptions& options);
// Both of those, and the options of claims.
void add_judging_options(CLI::App& app, JudgingOptions& options);
void add_determinism_option(CLI::App& app, JudgingOptions& options);
void add_same_problem_option(CLI::App& app, JudgingOptions& options);
// All that a command takes which runs a program.
void add_run_options(CLI::App& app, RunOptions& options);

}  // namespace gaia::cli
