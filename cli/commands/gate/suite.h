// A KernelBench run folder and its problems, judged as one batch.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "cli/commands/gate/standing.h"
#include "cli/os/descriptor.h"

namespace gaia::cli {

class Suite {
 public:
  // Throws Failure where the run has no candidate, or one has no problem.
  Suite(const std::filesystem::path& problems, const std::filesystem::path& run);

  // A file in memory, to be read from its start.
  [[nodiscard]] Descriptor manifest() const;
  // `standings` are by the candidates' ids, as JSON.
  [[nodiscard]] std::string table(const std::map<std::string, Standing>& standings) const;

 private:
  struct Candidate {
    int level = 0;
    int problem = 0;
    int sample = 0;
    std::filesystem::path file;

    [[nodiscard]] std::string id() const;
    auto operator<=>(const Candidate&) const = default;
  };
  using Problems = std::map<int, std::filesystem::path>;  // by their numbers

  // Level 0 is all of them.
  [[nodiscard]] std::string row(int level, const std::map<std::string, Standing>& standings) const;

  std::vector<Candidate> candidates_;
  std::map<int, Problems> levels_;  // those that have a candidate
};

}  // namespace gaia::cli
