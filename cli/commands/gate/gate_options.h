// What the command line gives `gate`.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "cli/commands/judging.h"

namespace gaia::cli {

struct GateOptions {
  std::string reference;
  std::string candidate;
  std::string manifest;  // "-" is stdin
  std::string python = "python3";
  std::string device = "cuda";
  std::vector<std::string> gpus;
  std::string ray;       // a cluster's address, or "local"
  bool is_node = false;  // of a cluster: the jobs come from its driver
  unsigned jobs = 0;     // at once on each GPU; 0 leaves that to the harness
  bool is_unconfined = false;
  bool acknowledges = false;
  std::string trace_path;            // for a batch, a folder
  std::vector<trace::Property> job;  // those of job_options.h that were given, as typed
  std::string sol_results_path;
  JudgingOptions judging;

  // The candidate is a KernelBench run folder, and the reference the folder of its problems.
  [[nodiscard]] bool is_suite() const {
    std::error_code ignored;
    return std::filesystem::is_directory(candidate, ignored);
  }
  [[nodiscard]] bool is_batch() const { return !manifest.empty() || is_suite() || is_node; }
};

}  // namespace gaia::cli
