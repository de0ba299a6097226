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

struct GateOptions {
  std::string reference;
  std::string candidate;
  std::string manifest;  // "-" is stdin
  std::string python = "python3";
  std::string device = "cuda";
  std::vector<std::string> gpus;
  std::string trace_path;            // for a batch, a folder
  std::vector<trace::Property> job;  // those of gate/job_options.h that were given, as typed
  JudgingOptions judging;
};

int run_command(RunOptions options);
// `reference` is a shell command, or empty.
int verify_command(RunOptions options, const std::string& reference);
int gate_command(GateOptions options);
int analyze_command(const std::string& trace_path, JudgingOptions options);
int compare_command(const std::string& baseline_path, const std::string& candidate_path,
                    JudgingOptions options);
int export_command(const std::string& trace_path, const std::string& output_path,
                   JudgingOptions options);
int doctor_command(const std::string& python);
int explain_command(const std::string& rule);

}  // namespace gaia::cli
