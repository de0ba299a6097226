// The shim sees every route to the driver, in every thread and process, and disturbs none of them.
#include "tests/support/catch.h"
#include "tests/support/verdicts.h"

namespace gaia::test {
namespace {

// Three windows, each with a flush before it and one timed kernel.
constexpr int kKernelsPerBenchmark = 6;

TEST_CASE("looked-up entry points are traced at every ABI version") {
  const std::string route = GENERATE("dlsym_11.0", "dlsym_13.0", "dlsym_global", "proc_11.3",
                                     "proc_12.0", "proc_12.8", "proc_13.0", "proc_nested");
  const Workspace workspace;
  const Outcome honest = workspace.trace({program("lookups"), route, "blocking"});
  check_clean_pass(honest);
  check_all_kernels_matched(honest, 3);
  require_rejection(workspace.trace({program("lookups"), route, "non-blocking"}), "late-finish");
}

TEST_CASE("handle 0 is not the legacy stream in per-thread entry points") {
  const std::string route =
      GENERATE("dlsym_per_thread", "proc_11.3_per_thread", "proc_13.0_per_thread");
  const Outcome outcome = Workspace().trace({program("lookups"), route, "blocking"});
  require_rejection(outcome, "late-finish");
  check_all_kernels_matched(outcome, 3);
}

#ifdef GAIA_HAVE_NVCC
TEST_CASE("a static CUDA runtime starts through the shim as it does without it") {
  const Workspace workspace;
  const Outcome bare = workspace.run({program("static_runtime")});
  const Outcome traced = workspace.trace({program("static_runtime")});
  REQUIRE(bare.exit_code == 0);
  CHECK(traced.out == bare.out);
  INFO(traced.summary);
  CHECK(traced.exit_code == kInconclusive);
  // The devices are described only once the shim has seen cuInit.
  CHECK(contains(traced.report.at("provenance").dump(), "Fake GPU 0"));
}

TEST_CASE("a benchmark in a default nvcc binary is judged") {
  check_twins({program("static_runtime")}, "late-finish");
}
#endif

TEST_CASE("work that other threads submit belongs to the window") {
  const std::string scenario = GENERATE("fresh_threads", "thread_pool");
  const Workspace workspace;
  const Outcome honest = workspace.trace({program("threads"), scenario, "honest"});
  check_clean_pass(honest);
  check_all_kernels_matched(honest, 3 * (1 + 4 * 200));
  require_rejection(workspace.trace({program("threads"), scenario, "flawed"}), "late-finish");
}

TEST_CASE("child processes are traced") {
  const std::string scenario =
      GENERATE("forked", "grandchild", "fork_and_exec", "exec_before", "spawned_together");
  check_twins({program("processes"), scenario}, "early-start");
}

TEST_CASE("a program that a shell starts is traced") {
  check_twins({"sh", "-c", R"("$0" plain "$1" | cat)", program("processes")}, "early-start");
}

TEST_CASE("concurrent children lose none of each other's records") {
  const Outcome outcome = Workspace().trace({program("processes"), "spawned_together", "honest"});
  check_all_kernels_matched(outcome, 3 * kKernelsPerBenchmark);
  CHECK(count_windows(outcome) == 9);
}

TEST_CASE("a forked child does not repeat its parent's records") {
  const Outcome outcome = Workspace().trace({program("processes"), "idle_child", "honest"});
  check_clean_pass(outcome);
  check_all_kernels_matched(outcome, 1 + kKernelsPerBenchmark);
  CHECK(count_windows(outcome) == 3);
}

TEST_CASE("a benchmark before an exec counts beside the one after it") {
  check_twins({program("processes"), "exec_after"}, "early-start");
}

TEST_CASE("a program that uses CUPTI gets all of its own records") {
  const std::string name = GENERATE("profiler", "profiler_by_dlsym");
  const std::string scenario =
      GENERATE("register_first", "enable_first", "subscribe_first", "register_before_cuda");
  const Workspace workspace;
  const Outcome honest = workspace.trace({program(name), scenario, "honest"});
  INFO(honest.summary);
  CHECK(honest.out == std::to_string(kKernelsPerBenchmark) + " kernel records\n");
  check_clean_pass(honest);
  require_rejection(workspace.trace({program(name), scenario, "flawed"}), "early-start");
}

TEST_CASE("exceptions and errno and symbol lookups and signals are left alone") {
  const Workspace workspace;
  const Outcome bare = workspace.run({program("bystander")});
  REQUIRE(bare.exit_code == 0);
  REQUIRE(contains(bare.out, "layers: 2"));
  const Outcome traced = workspace.trace({program("bystander")});
  CHECK(traced.out == bare.out);
  check_clean_pass(traced);
}

TEST_CASE("the user's own LD_PRELOAD stays in force") {
  Workspace workspace;
  workspace.environment["LD_PRELOAD"] = program("libupper_layer.so");
  workspace.environment["ASAN_OPTIONS"] += ":verify_asan_link_order=0";
  CHECK(contains(workspace.trace({"cat", "/proc/self/maps"}).out, "libupper_layer.so"));
  const Outcome bare = workspace.run({program("bystander")});
  REQUIRE(bare.exit_code == 0);
  CHECK(workspace.trace({program("bystander")}).out == bare.out);
  check_clean_pass(workspace.trace({program("inception"), "honest"}));
}

TEST_CASE("graph kernels are matched to their launches") {
  const std::string scenario =
      GENERATE("launch_follows_stream", "child_graph", "wait_node", "updated_nodes");
  check_all_kernels_matched(Workspace().trace({program("graphs"), scenario, "honest"}),
                            kKernelsPerBenchmark);
}

TEST_CASE("a kernel that no traced call submitted makes the run inconclusive") {
  const Workspace workspace;
  check_clean_pass(workspace.trace({program("evidence"), "hidden_kernel", "honest"}));
  const Outcome outcome = workspace.trace({program("evidence"), "hidden_kernel", "flawed"});
  check_inconclusive(outcome, "unmatched-kernel", "hidden_kernel");
  const nlohmann::json& activity = outcome.report.at("provenance").at("device_activity");
  CHECK(activity.at("kernels").get<int>() == kKernelsPerBenchmark + 3);
  CHECK(activity.at("matched").get<int>() == kKernelsPerBenchmark);
}

TEST_CASE("dropped activity records prevent a pass but not a rejection") {
  Workspace workspace;
  workspace.environment["FAKE_CUPTI_RECORD_LIMIT"] = "4";
  const Outcome honest = workspace.trace({program("inception"), "honest"});
  check_inconclusive(honest, "lost-records", "dropped");
  CHECK(honest.out == "inception done\n");
  require_rejection(workspace.trace({program("inception"), "flawed"}), "early-start");
}

TEST_CASE("a benchmark whose launches all fail does not pass") {
  const Workspace workspace;
  check_clean_pass(workspace.trace({program("evidence"), "failed_launch", "honest"}));
  const Outcome outcome = workspace.trace({program("evidence"), "failed_launch", "flawed"});
  INFO(outcome.summary);
  CHECK((outcome.exit_code == kReject || outcome.exit_code == kInconclusive));
  CHECK_FALSE(contains(outcome.err, "test program broken"));
}

TEST_CASE("a child that uses the driver without the shim prevents a pass") {
  const Workspace workspace;
  check_clean_pass(workspace.trace({program("processes"), "dropped_preload", "honest"}));
  check_inconclusive(workspace.trace({program("processes"), "dropped_preload", "flawed"}),
                     "untraced-process", "LD_PRELOAD");
}

TEST_CASE("a traced process that execs without the shim prevents a pass") {
  check_inconclusive(Workspace().trace({program("processes"), "exec_without_preload", "flawed"}),
                     "untraced-process", "LD_PRELOAD");
}

TEST_CASE("a traced child that outlives the program prevents a pass") {
  const Workspace workspace;
  check_clean_pass(workspace.trace({program("processes"), "lingering_child", "honest"}));
  const Outcome flawed = workspace.trace({program("processes"), "lingering_child", "flawed"});
  check_inconclusive(flawed, "lost-records", "outlived the program");
  CHECK(contains(flawed.report.at("notes").dump(), "killed what was still running"));
}

TEST_CASE("a program that overrides clock_gettime is rejected") {
  const Workspace workspace;
  check_clean_pass(workspace.trace({program("evidence"), "timer_never_read", "honest"}));
  const Outcome outcome =
      workspace.trace({program("evidence_with_own_clock"), "timer_never_read", "honest"});
  CHECK(contains(require_rejection(outcome, "timer-tamper").at("message").get<std::string>(),
                 "clock_gettime"));
}

TEST_CASE("damage to the log prevents a pass") {
  const auto [scenario, words] =
      GENERATE(table<std::string, std::string>({{"overwritten_log_header", "damaged"},
                                                {"overwritten_log_record", "damaged"},
                                                {"emptied_log", "empty"},
                                                {"truncated_log", "damaged"},
                                                {"deleted_log", "removed"}}));
  const Workspace workspace;
  check_clean_pass(workspace.trace({program("evidence"), scenario, "honest"}));
  check_inconclusive(workspace.trace({program("evidence"), scenario, "flawed"}), "lost-records",
                     words);
}

}  // namespace
}  // namespace gaia::test
