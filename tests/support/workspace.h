// Runs gaia-trace as a user would, in a temporary folder and over the fake driver.
#pragma once

#include <filesystem>
#include <map>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

namespace gaia::test {

using Command = std::vector<std::string>;

constexpr int kPass = 0;
constexpr int kReject = 1;
constexpr int kUsage = 2;
constexpr int kInconclusive = 3;

struct Outcome {
  int exit_code = -1;
  std::string out;
  std::string err;
  nlohmann::json report;  // Null where none was written.
  std::string summary;    // The command and its output, for when an assertion fails.
};

class Workspace {
 public:
  Workspace();
  ~Workspace();
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;

  // Runs any command here. `redirections` is shell syntax, such as "<input 9>results".
  [[nodiscard]] Outcome run(const Command& command, const std::string& redirections = "") const;

  // The two halves of `run`: the line for the shell, and what it gave once it has ended.
  [[nodiscard]] std::string shell_line(const Command& command,
                                       const std::string& redirections) const;
  [[nodiscard]] Outcome outcome_of(const Command& command, int status) const;

  [[nodiscard]] Outcome gaia(const Command& arguments) const;

  // Runs `gaia-trace --json report.json OPTIONS -- PROGRAM`, and reads the report.
  [[nodiscard]] Outcome trace(const Command& program, const Command& options = {},
                              const std::string& redirections = "") const;

  // The same for `gaia-trace verify`.
  [[nodiscard]] Outcome verify(const Command& program, const Command& options = {},
                               const std::string& redirections = "") const;

  // Runs a command that writes report.json, and reads that.
  [[nodiscard]] Outcome report_of(const Command& command,
                                  const std::string& redirections = "") const;

  [[nodiscard]] Outcome analyze(const std::string& trace) const;

  // From now on TMPDIR is a new folder of this name, here.
  std::filesystem::path use_temporary_folder(const std::string& name = "tmp");

  // Preloads tests/programs/libraries/disk_faults.cpp. Its settings are named without their prefix.
  void inject_disk_fault(const std::map<std::string, std::string>& settings);

  [[nodiscard]] std::string read(const std::filesystem::path& name) const;
  void write(const std::filesystem::path& name, const std::string& content) const;

  std::filesystem::path folder;
  std::string tool;
  std::map<std::string, std::string> environment;
};

Command joined(std::initializer_list<Command> parts);

// The path of a program built from tests/programs/.
std::string program(const std::string& name);

// The number of the line of a file in tests/programs/ that ends with `[tag]`.
int tagged_line(const std::string& file, const std::string& tag);

inline bool contains(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

}  // namespace gaia::test
