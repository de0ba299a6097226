// Which host clock reads and NVTX ranges make a window, and which work belongs to it.
#include "tests/support/catch.h"
#include "tests/support/verdicts.h"

namespace gaia::test {
namespace {

using nlohmann::json;

// Inlining and unrolling change the stacks by which reads are paired, so each build is tried.
void check_host_windows(const std::string& scenario, const std::string& kind,
                        const Command& options = {}) {
  const std::string build =
      GENERATE("harnesses", "harnesses_optimised", "harnesses_without_debug_info");
  const Workspace workspace;
  const Outcome honest = workspace.trace({program(build), scenario, "honest"}, options);
  check_clean_pass(honest);
  check_only_benchmark(honest, kind);
  require_rejection(workspace.trace({program(build), scenario, "flawed"}, options),
                    "unsynced-clock");
}

TEST_CASE("each of the host's clocks must be read after a sync", "[unsanitized]") {
  check_host_windows(
      GENERATE("steady_clock", "system_clock", "gettimeofday", "clock", "timespec_get"), "clock");
}

TEST_CASE("an unsynced clock's finding names the launch and the missing call") {
  const json finding = require_rejection(
      Workspace().trace({program("harnesses"), "steady_clock", "flawed"}), "unsynced-clock");
  check_frame(finding.at("stack").at(1), "time_with", "harnesses.cpp",
              tagged_line("harnesses.cpp", "timed"));
  CHECK(contains(finding.at("fix").get<std::string>(), "cuCtxSynchronize"));
}

TEST_CASE("reads in tic and toc helpers are paired") { check_host_windows("tic_toc", "clock"); }

TEST_CASE("a flush after the second read is in no window") {
  check_host_windows("flush_between", "clock");
}

TEST_CASE("a flush in the harness's lambda is no earlier call of the timed lambda") {
  check_twins({program("harnesses"), "small_kernel"}, "late-finish");
}

TEST_CASE("an unsynced read is covered by a synced one later in the same pass") {
  check_host_windows("launch_and_total", "clock");
}

TEST_CASE("a timed wait on a condition variable is no timer") {
  check_host_windows("timed_waits", "clock");
}

TEST_CASE("a thread that spins on the clock times nothing") {
  check_host_windows("spinning_thread", "clock");
}

TEST_CASE("a named NVTX range must end after a sync") {
  check_host_windows(GENERATE("pushed_ranges", "started_ranges"), "nvtx",
                     {"--window", "nvtx:step*"});
}

TEST_CASE("NVTX ranges are windows only where they are named") {
  const Workspace workspace;
  const Command ranges{program("harnesses"), "pushed_ranges", "honest"};
  check_inconclusive(workspace.trace(ranges), "no-window", "--window nvtx:");
  check_inconclusive(workspace.trace(ranges, {"--window", "nvtx:absent"}), "no-window", "window");
  require_rejection(workspace.trace(ranges, {"--window", "nvtx:step*", "--window", "nvtx:load"}),
                    "unsynced-clock");
}

TEST_CASE("named NVTX ranges replace the inferred windows and need no CUPTI") {
  const Outcome outcome = Workspace().trace({program("harnesses"), "comparison", "flawed"},
                                            {"--light", "--window", "nvtx:the candidate"});
  check_clean_pass(outcome);
  CHECK(count_windows(outcome) == 1);
  CHECK(outcome.report.at("benchmarks").at(0).at("kind").get<std::string>() == "nvtx");
}

TEST_CASE("the innermost NVTX range labels a benchmark in both reports") {
  const std::string twin = GENERATE("honest", "flawed");
  const Outcome outcome = Workspace().trace({program("harnesses"), "comparison", twin});
  INFO(outcome.summary);
  CHECK(outcome.exit_code == (twin == "honest" ? kPass : kReject));
  Command labels;
  for (const json& benchmark : outcome.report.at("benchmarks")) {
    labels.push_back(benchmark.at("label").get<std::string>());
    CHECK(contains(outcome.err, labels.back()));
  }
  CHECK(labels == Command{"the reference", "the candidate"});
}

}  // namespace
}  // namespace gaia::test
