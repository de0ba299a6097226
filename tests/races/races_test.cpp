#include "tests/races/workload.h"
#include "tests/support/catch.h"
#include "tests/support/places.h"
#include "tests/support/verdicts.h"

namespace gaia::test {
namespace {

namespace fs = std::filesystem;

// Traces the program with the shim that ThreadSanitizer watches.
Outcome trace_watched(const std::string& scenario) {
  Workspace workspace;
  // The tool finds its shim by its own place.
  fs::create_directory(workspace.folder / "bin");
  fs::copy_file(workspace.tool, workspace.folder / "bin/gaia-trace");
  fs::create_directory_symlink(build_root() / "tests/races/lib", workspace.folder / "lib");
  fs::copy_file(source_root() / "tests/races/suppressions.txt",
                workspace.folder / "suppressions.txt");
  workspace.environment["TSAN_OPTIONS"] = "suppressions=suppressions.txt";
  const std::string threads = build_root() / "tests/races/eight_threads";
  Command command{"bin/gaia-trace", "--json", "report.json", threads, scenario};

  // Where a kernel randomises addresses by 32 bits, the sanitizer starts about one time in ten.
  // Containers often forbid turning that off.
  if (workspace.run({"setarch", "-R", "true"}).exit_code == 0) {
    command.insert(command.begin(), {"setarch", "-R"});
  }
  Outcome outcome;
  for (int tries = 0; tries < 300 && !contains(outcome.out, "started"); ++tries) {
    outcome = workspace.report_of(command);
  }
  return outcome;
}

TEST_CASE("ThreadSanitizer finds no race in the recorder", "[unsanitized]") {
  const Outcome outcome = trace_watched("recorder");
  INFO(outcome.summary);
  CHECK_FALSE(contains(outcome.err, "ThreadSanitizer"));
  REQUIRE(outcome.report.is_object());
  CHECK(outcome.report.at("causes").empty());
  check_all_kernels_matched(outcome,
                            kThreads * kGenerations * kWindowsInThread * kLaunchesInWindow);
}

TEST_CASE("the fake driver's lock hides no race from ThreadSanitizer", "[unsanitized]") {
  const Outcome outcome = trace_watched("planted");
  check_inconclusive(outcome, "program-failed", "status 66");
  CHECK(contains(outcome.err, "ThreadSanitizer: data race"));
  CHECK(contains(outcome.err, "unguarded"));
}

}  // namespace
}  // namespace gaia::test
