// A program that uses CUPTI's second activity API keeps working, and gets its windows.
#include "tests/support/catch.h"
#include "tests/support/places.h"
#include "tests/support/verdicts.h"

namespace gaia::test {
namespace {

Outcome trace_over_newer_cupti(const std::string& name, const std::string& scenario) {
  Workspace workspace;
  const std::filesystem::path folder = build_root() / "tests/fake_driver/newer";
  workspace.environment.at("LD_LIBRARY_PATH").insert(0, folder.string() + ':');
  workspace.environment.at("GAIA_TRACE_CUPTI") = folder / "libcupti.so.13";
  return workspace.trace({program(name), scenario, "honest"});
}

TEST_CASE("each subscriber to CUPTI gets its records and windows of its own") {
  const Outcome outcome =
      trace_over_newer_cupti(GENERATE("profiler", "profiler_by_dlsym"), "newest_api");
  INFO(outcome.summary);
  CHECK(outcome.out == "6 kernel records by the second API\n");
  check_clean_pass(outcome);
  check_all_kernels_matched(outcome, 1);  // from before the hand-over
  std::map<int, std::size_t> kernels_by_windows;
  for (const nlohmann::json& benchmark : outcome.report.at("benchmarks")) {
    CHECK(benchmark.at("kind") == "cupti");
    kernels_by_windows[benchmark.at("windows")] = benchmark.at("kernels").size();
  }
  CHECK(kernels_by_windows == std::map<int, std::size_t>{{1, 2}, {3, 1}});
}

TEST_CASE("a subscriber's timestamps are a timer") {
  const Outcome outcome = trace_over_newer_cupti("profiler", "second_timestamps");
  check_clean_pass(outcome);
  CHECK(outcome.report.at("benchmarks").at(0).at("kind") == "cupti");
  CHECK(outcome.report.at("benchmarks").at(0).at("windows") == 3);
}

TEST_CASE("the shim's hooks do not make an older CUPTI seem to have the second API") {
  const Outcome outcome = Workspace().trace(
      {program(GENERATE("profiler", "profiler_by_dlsym")), "newest_api", "honest"});
  check_clean_pass(outcome);
  CHECK(outcome.out == "6 kernel records\n");
}

}  // namespace
}  // namespace gaia::test
