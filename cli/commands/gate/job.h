// One candidate, from its files to its trace.
#pragma once

#include <filesystem>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>

#include "cli/commands/gate/gate_options.h"
#include "cli/commands/gate/job_options.h"
#include "cli/commands/gate/sources.h"
#include "cli/record/recording.h"

namespace gaia::cli {

struct Job {
  std::filesystem::path reference;
  std::filesystem::path candidate;  // empty where only the graph is wanted
  Json options;
  bool defines_kernel = false;
  WallTime arrival;
  SourceFiles files;
  Sources reference_sources;
  Sources candidate_sources;
  std::vector<trace::Property> provenance;
};

// A model's file, or else its text and a name for that.
struct GivenModel {
  std::string name;
  std::optional<std::string> text;
};

// Paths are taken from `base`. Throws Failure where a file cannot be read or written, or has
// changed since `arrival`.
Job make_job(const GivenModel& reference, const GivenModel& candidate, Json options,
             const std::filesystem::path& base, WallTime arrival);

// Changes with these files.
std::string digest_of(const Job& job, const Sources& sources);
// Changes with its files and its options.
std::string digest_of(const Job& job);

// The fingerprint of each file that was judged, by its path. `read_in_place` has those that the
// harness found no copy of. Throws Failure where one of them has changed since the job came in.
Json judged_files(const Job& job, std::set<std::filesystem::path> read_in_place);

// Adds the runs of the harness's `result`. Throws Failure where that tells of a broken reference.
void record_job(Recording& recording, const Job& job, Json result, const JudgingOptions& judging);

}  // namespace gaia::cli
