// One function a command. Each gives the exit code, or throws Failure.
#pragma once

#include <string>

#include "cli/judging.h"
#include "cli/launcher.h"

namespace gaia::cli {

struct RunOptions {
  LaunchOptions launch;
  std::string trace_path;  // empty: choose a unique name
  JudgingOptions judging;
};

int run_command(RunOptions options);
int analyze_command(const std::string& trace_path, JudgingOptions options);
int explain_command(const std::string& rule);

}  // namespace gaia::cli
