// CUDA's ordering rules, each as a rejected program and its honest twin.
#include "tests/support/catch.h"
#include "tests/support/verdicts.h"

namespace gaia::test {
namespace {

void check_scenarios(const std::string& name, const std::string& rule, const Command& scenarios) {
  for (const std::string& scenario : scenarios) {
    DYNAMIC_SECTION(scenario) { check_twins({program(name), scenario}, rule); }
  }
}

// With the backlog drained the figure holds, and only the latent race is left to warn about.
void check_host_waits(const Command& scenarios) {
  const Workspace workspace;
  for (const std::string& scenario : scenarios) {
    DYNAMIC_SECTION(scenario) {
      const std::string path = program("host_waits");
      check_pass_with_warning(workspace.trace({path, scenario, "honest"}), "early-start");
      require_rejection(workspace.trace({path, scenario, "flawed"}), "early-start");
    }
  }
}

void check_default_stream_work(const Command& kinds) {
  const Workspace workspace;
  const std::string legacy = program("operations");
  const std::string per_thread = program("operations_per_thread");
  for (const std::string& kind : kinds) {
    DYNAMIC_SECTION(kind << " on the legacy stream") {
      check_clean_pass(workspace.trace({legacy, kind, "blocking"}));
      require_rejection(workspace.trace({legacy, kind, "non-blocking"}), "late-finish");
    }
    DYNAMIC_SECTION(kind << " on the per-thread stream") {
      check_clean_pass(workspace.trace({per_thread, kind, "legacy"}));
      require_rejection(workspace.trace({per_thread, kind, "blocking"}), "late-finish");
    }
  }
}

TEST_CASE("a side stream must wait for the start mark") {
  check_twins({program("streams"), "missing_wait"}, "early-start");
}

TEST_CASE("a side stream must be joined before the stop mark") {
  check_twins({program("streams"), "missing_join"}, "late-finish");
}

TEST_CASE("the legacy stream is a barrier for blocking streams only") {
  check_scenarios("streams", "late-finish",
                  {"legacy_marks", "legacy_work", "legacy_wait_is_barrier"});
}

TEST_CASE("neither priority nor destroying a stream orders anything") {
  check_scenarios("streams", "late-finish", {"priority", "destroyed_stream"});
}

TEST_CASE("a reused handle inherits nothing") {
  check_scenarios("streams", "early-start", {"reused_stream_handle"});
  check_scenarios("streams", "late-finish", {"reused_event_handle"});
}

TEST_CASE("each thread has its own default stream") {
  check_twins({program("streams"), "per_thread_streams"}, "late-finish");
}

TEST_CASE("a wait takes the latest record at the time of the call") {
  check_twins({program("streams"), "wait_takes_latest_record"}, "late-finish");
}

TEST_CASE("host functions stay in their stream and order no other") {
  check_scenarios("streams", "late-finish", {"late_host_function"});
  check_scenarios("streams", "early-start", {"stream_callback"});
}

TEST_CASE("waiting for a host function joins the work before it") {
  check_twins({program("streams"), "awaited_host_function"}, "late-finish");
}

TEST_CASE("a wait on a value follows the first write that satisfies it") {
  check_scenarios("streams", "late-finish",
                  {"value_32", "value_64", "value_batch", "value_at_other_address"});
}

TEST_CASE("a synchronisation covers only what it names") {
  check_host_waits(
      {"sync_legacy_stream", "sync_idle_blocking_stream", "sync_event", "sync_context"});
}

TEST_CASE("only a successful query orders anything") {
  check_host_waits({"query_stream", "query_event"});
}

TEST_CASE("a synchronous copy waits only where host memory is involved") {
  check_host_waits({"copy_to_host", "copy_on_device", "copy_of_inferred_direction", "fill",
                    "copy_from_pageable"});
}

TEST_CASE("an asynchronous copy waits only for pageable memory") {
  check_host_waits({"async_copy_to_pinned", "async_copy_to_registered", "async_copy_to_managed"});
}

TEST_CASE("a free waits unless it is stream-ordered") { check_host_waits({"free_memory"}); }

TEST_CASE("CUDA_LAUNCH_BLOCKING makes every launch a host wait") {
  Workspace workspace;
  workspace.environment["CUDA_LAUNCH_BLOCKING"] = "1";
  const Outcome outcome = workspace.trace({program("streams"), "missing_join", "flawed"});
  INFO(outcome.summary);
  CHECK(outcome.exit_code == kPass);
}

TEST_CASE("only events order one context against another") {
  check_scenarios("contexts", "late-finish", {"second_device", "second_context"});
}

TEST_CASE("a context's record and wait cover all of its streams") {
  check_scenarios("contexts", "late-finish", {"context_record"});
  check_scenarios("contexts", "early-start", {"context_wait"});
}

TEST_CASE("each device may have a timer of its own") {
  check_twins({program("contexts"), "timer_per_device"}, "late-finish");
}

TEST_CASE("a graph launch follows its stream and its own earlier launches") {
  check_scenarios("graphs", "early-start", {"launch_follows_stream", "child_graph"});
  check_scenarios("graphs", "late-finish", {"launch_follows_earlier_launch"});
}

TEST_CASE("captured work does not run") {
  check_twins({program("graphs"), "capture_runs_nothing"}, "late-finish");
}

TEST_CASE("event nodes mark and order as their calls would") {
  check_scenarios("graphs", "late-finish", {"marks_in_graph", "record_node_joins"});
  check_scenarios("graphs", "early-start", {"wait_node"});
}

TEST_CASE("updates of an executable graph are followed") {
  check_scenarios("graphs", "early-start", {"updated_graph", "updated_nodes"});
  SECTION("the report names the kernel that replaced another") {
    const Outcome outcome =
        Workspace().trace({program("graphs"), "updated_nodes", "honest"}, {"--light"});
    const std::string kernels = outcome.report.at("benchmarks").at(0).at("kernels").dump();
    CAPTURE(kernels);
    CHECK(contains(kernels, "timed_kernel"));
    CHECK_FALSE(contains(kernels, "placeholder"));
  }
}

TEST_CASE("every kind of launch is work", "[unsanitized]") {
  check_default_stream_work(
      {"launch", "launch_packed", "launch_ex", "launch_library_kernel", "launch_cooperative"});
}

TEST_CASE("every kind of copy is work", "[unsanitized]") {
  check_default_stream_work({"copy", "copy_async", "copy_dtod", "copy_dtod_async",
                             "copy_htod_async", "copy_dtoh_async", "copy_peer", "copy_peer_async",
                             "copy_2d", "copy_2d_unaligned", "copy_2d_async", "copy_3d",
                             "copy_3d_async", "copy_3d_peer", "copy_3d_peer_async", "copy_batch"});
}

TEST_CASE("every kind of memset is work", "[unsanitized]") {
  check_default_stream_work({"fill_8", "fill_16", "fill_32", "fill_8_async", "fill_16_async",
                             "fill_32_async", "fill_2d_8", "fill_2d_16", "fill_2d_32",
                             "fill_2d_8_async", "fill_2d_16_async", "fill_2d_32_async"});
}

}  // namespace
}  // namespace gaia::test
