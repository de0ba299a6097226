// However the program ends, its calls are in the trace, and only a good end can pass.
#include "tests/support/endings.h"

#include "tests/support/catch.h"
#include "tests/support/job.h"
#include "tests/support/verdicts.h"

namespace gaia::test {
namespace {

// Gives the honest twin's outcome, once the flawed one has been rejected.
Outcome run_twins(const Workspace& workspace, const std::string& scenario, int launches,
                  const Command& wrapper = {}) {
  CAPTURE(scenario);
  Outcome outcome;
  for (const std::string twin : {"flawed", "honest"}) {
    outcome =
        Job(workspace, tool_on(workspace, joined({wrapper, ending(scenario, twin)}))).finish();
    if (twin == "flawed") require_rejection(outcome, "early-start");
    CHECK(count_launches(workspace) == launches);
  }
  return outcome;
}

// Its status is 0, whatever became of the program.
const Command kPipeline{"sh", "-c", R"("$@" | cat)", "sh"};

TEST_CASE("a program that fails or is killed keeps its calls, and cannot pass") {
  const auto [scenario, words] = GENERATE(table<std::string, std::string>(
      {{"failure", "42"}, {"crash", "SIGSEGV"}, {"abort", "SIGABRT"}, {"killed", "SIGKILL"}}));
  const Outcome outcome = run_twins(Workspace(), scenario, kAllLaunches);
  check_inconclusive(outcome, "program-failed", words);
  CHECK(outcome.report.at("causes").size() == 1);
}

TEST_CASE("a good end past the exit handlers passes with all of CUPTI's records") {
  const std::string scenario = GENERATE("_exit", "_Exit", "quick_exit");
  const Outcome outcome = run_twins(Workspace(), scenario, kAllLaunches, kPipeline);
  check_clean_pass(outcome);
  check_all_kernels_matched(outcome, kAllLaunches);
}

TEST_CASE("an exit that no hook sees passes, and says what it lacks") {
  const Outcome outcome = run_twins(Workspace(), "system_call", kAllLaunches);
  check_clean_pass(outcome);
  CHECK(contains(outcome.report.at("notes").dump(), "CUPTI"));
}

TEST_CASE("each kind of exec keeps CUPTI's records and its own arguments", "[unsanitized]") {
  const auto [function, word] = GENERATE(table<std::string, std::string>({{"execl", "inherited"},
                                                                          {"execlp", "inherited"},
                                                                          {"execle", "given"},
                                                                          {"execv", "inherited"},
                                                                          {"execvp", "inherited"},
                                                                          {"execve", "given"},
                                                                          {"execvpe", "given"},
                                                                          {"execveat", "given"},
                                                                          {"fexecve", "given"}}));
  const Outcome outcome = run_twins(Workspace(), function, kAllLaunches, kPipeline);
  check_clean_pass(outcome);
  check_all_kernels_matched(outcome, kAllLaunches);
  CHECK(outcome.out == "one,," + word + '\n');
}

TEST_CASE("benchmarks on both sides of a device reset are judged") {
  const Workspace workspace;
  check_clean_pass(run_twins(workspace, "reset", kAllLaunches));
  const Outcome outcome = run_twins(workspace, "reset_between", 2 * kAllLaunches);
  check_clean_pass(outcome);
  check_all_kernels_matched(outcome, 2 * kAllLaunches);
  CHECK(count_windows(outcome) == 6);
}

TEST_CASE("a device reset takes CUPTI's records first, even while a kernel runs") {
  Workspace workspace;
  workspace.environment["FAKE_CUPTI_BUSY"] = "1";
  check_all_kernels_matched(workspace.trace(ending("reset_and_killed")), kAllLaunches);
}

TEST_CASE("a fault of the GPU prevents a pass even where the program exits with 0") {
  check_inconclusive(run_twins(Workspace(), "gpu_fault", kAllLaunches), "gpu-fault",
                     "ILLEGAL_ADDRESS");
}

TEST_CASE("forks among launching threads lose no call and hang no child", "[unsanitized]") {
  const Outcome outcome =
      run_twins(Workspace(), "fork_among_threads", kBenchmarkLaunches + kManyLaunches);
  check_clean_pass(outcome);
  check_all_kernels_matched(outcome, kBenchmarkLaunches + kManyLaunches);
}

TEST_CASE("a parent that exits with 0 does not hide its child's death") {
  const std::string scenario = GENERATE("crash", "killed", "failed_exec_and_crash");
  const Workspace workspace;
  check_inconclusive(run_twins(workspace, scenario, kAllLaunches, kPipeline), "program-failed",
                     "crashed");
  check_inconclusive(workspace.analyze(kTraceName), "program-failed", "crashed");
}

TEST_CASE("a program may kill its worker once that has finished, and not before") {
  Workspace workspace;
  workspace.environment["FAKE_CUPTI_BUSY"] = "1";
  for (const char* const scenario : {"idle_worker", "idle_group"}) {
    const Outcome outcome = run_twins(workspace, scenario, kAllLaunches);
    check_clean_pass(outcome);
    check_all_kernels_matched(outcome, kAllLaunches);
    CHECK(outcome.report.at("notes").empty());
  }
  check_inconclusive(run_twins(workspace, "busy_worker", kAllLaunches + 1), "program-failed",
                     "killed before its work");
}

TEST_CASE("a worker that handles SIGTERM gets it on its own thread, and keeps its device times") {
  const Outcome outcome = Workspace().trace(ending("surviving_worker"));
  check_clean_pass(outcome);
  check_all_kernels_matched(outcome, kAllLaunches);
}

TEST_CASE("a worker that cannot flush is killed all the same, and a note says what is missing",
          "[unsanitized]") {
  const Outcome outcome = Workspace().trace(ending("stopped_worker"));
  check_clean_pass(outcome);
  CHECK(contains(outcome.report.at("notes").dump(), "device times are missing"));
}

TEST_CASE("a timeout ends every process and still judges what they did") {
  const std::string twin = GENERATE("honest", "flawed");
  Workspace workspace;
  const std::filesystem::path temporary = workspace.use_temporary_folder();
  Job job(workspace, tool_on(workspace, ending("ignore_with_daemon", twin), {"--timeout", "3"}));
  const Outcome outcome = job.finish();
  if (twin == "honest") {
    check_inconclusive(outcome, "timeout", "timed out");
  } else {
    require_rejection(outcome, "early-start");
  }
  CHECK(count_launches(workspace) == kAllLaunches);
  CHECK(contains(outcome.report.at("notes").dump(), "`endings` (process "));
  CHECK(std::filesystem::is_empty(temporary));
}

}  // namespace
}  // namespace gaia::test
