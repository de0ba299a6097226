#include "tests/support/workspace.h"

#include <sys/wait.h>

#include <cstdlib>
#include <fstream>
#include <sstream>
#include <stdexcept>

#include "tests/support/places.h"

namespace gaia::test {
namespace {

namespace fs = std::filesystem;

constexpr const char* kReportName = "report.json";

std::string shell_words(const Command& words) {
  std::string line;
  for (const std::string& word : words) {
    line += " '";
    for (const char character : word) {
      line += character == '\'' ? std::string("'\\''") : std::string(1, character);
    }
    line += '\'';
  }
  return line;
}

}  // namespace

Command joined(std::initializer_list<Command> parts) {
  Command whole;
  for (const Command& part : parts) whole.insert(whole.end(), part.begin(), part.end());
  return whole;
}

Workspace::Workspace()
    : tool(tool_under_test()),
      environment{{"LD_LIBRARY_PATH", build_root() / "tests/fake_driver/lib"},
                  {"GAIA_TRACE_CUPTI", build_root() / "tests/fake_driver/lib/libcupti.so.13"},
                  {"CUDA_LAUNCH_BLOCKING", "0"},
                  {"CUDA_VISIBLE_DEVICES", "0,1"},
                  {"PYTHONDONTWRITEBYTECODE", "1"},
                  {"PYTHONUTF8", "1"},
                  // A sanitizer's own exit code, 1, would read as a rejection.
                  {"ASAN_OPTIONS", "exitcode=99"},
                  {"UBSAN_OPTIONS", "exitcode=99"}} {
  std::string pattern = fs::temp_directory_path() / "gaia-test-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw std::runtime_error("cannot create " + pattern);
  folder = pattern;
}

Workspace::~Workspace() {
  std::error_code ignored;
  fs::remove_all(folder, ignored);
}

Outcome Workspace::run(const Command& command, const std::string& redirections) const {
  return outcome_of(command, std::system(shell_line(command, redirections).c_str()));
}

std::string Workspace::shell_line(const Command& command, const std::string& redirections) const {
  Command settings;
  for (const auto& [name, value] : environment) settings.push_back((name + '=').append(value));
  return "cd" + shell_words({folder}) + " && export" + shell_words(settings) + " && exec" +
         shell_words(command) + " </dev/null >.out 2>.err " + redirections;
}

Outcome Workspace::outcome_of(const Command& command, int status) const {
  Outcome outcome;
  outcome.exit_code = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  outcome.out = read(".out");
  outcome.err = read(".err");
  outcome.summary = "$" + shell_words(command) + '\n' + outcome.out + outcome.err;
  return outcome;
}

Outcome Workspace::gaia(const Command& arguments) const { return run(joined({{tool}, arguments})); }

Outcome Workspace::trace(const Command& program, const Command& options,
                         const std::string& redirections) const {
  return report_of(joined({{tool, "--json", kReportName}, options, {"--"}, program}), redirections);
}

Outcome Workspace::verify(const Command& program, const Command& options,
                          const std::string& redirections) const {
  return report_of(joined({{tool, "verify", "--json", kReportName}, options, {"--"}, program}),
                   redirections);
}

Outcome Workspace::report_of(const Command& command, const std::string& redirections) const {
  fs::remove(folder / kReportName);
  Outcome outcome = run(command, redirections);
  if (const std::string report = read(kReportName); !report.empty()) {
    outcome.report = nlohmann::json::parse(report);
  }
  return outcome;
}

Outcome Workspace::analyze(const std::string& trace) const {
  Outcome outcome = report_of({tool, "analyze", "--json", kReportName, trace});
  outcome.err += outcome.out;  // where a live run has its report
  return outcome;
}

fs::path Workspace::use_temporary_folder(const std::string& name) {
  fs::create_directory(folder / name);
  return environment["TMPDIR"] = folder / name;
}

void Workspace::inject_disk_fault(const std::map<std::string, std::string>& settings) {
  environment["LD_PRELOAD"] = program("libdisk_faults.so");
  environment["ASAN_OPTIONS"] += ":verify_asan_link_order=0";
  for (const auto& [name, value] : settings) environment["DISK_FAULT_" + name] = value;
}

std::string Workspace::read(const fs::path& name) const {
  std::ostringstream content;
  content << std::ifstream(folder / name, std::ios::binary).rdbuf();
  return content.str();
}

void Workspace::write(const fs::path& name, const std::string& content) const {
  std::ofstream(folder / name, std::ios::binary) << content;
}

std::string program(const std::string& name) { return build_root() / "tests/programs/bin" / name; }

int tagged_line(const std::string& file, const std::string& tag) {
  std::ifstream source(source_root() / "tests/programs" / file);
  std::string line;
  for (int number = 1; std::getline(source, line); ++number) {
    if (line.ends_with('[' + tag + ']')) return number;
  }
  throw std::runtime_error(file + " has no line tagged " + tag);
}

}  // namespace gaia::test
