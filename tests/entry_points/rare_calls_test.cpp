#include "tests/support/catch.h"
#include "tests/support/endings.h"
#include "tests/support/places.h"
#include "tests/support/verdicts.h"

namespace gaia::test {
namespace {

Outcome trace(const std::string& scenario, const std::string& twin, Workspace& workspace) {
  workspace.environment.at("LD_LIBRARY_PATH")
      .insert(0, (build_root() / "tests/entry_points/lib:").string());
  return workspace.trace({build_root() / "tests/entry_points/rare_calls", scenario, twin},
                         {"-o", kTraceName});
}

Outcome trace(const std::string& scenario, const std::string& twin) {
  Workspace workspace;
  return trace(scenario, twin, workspace);
}

std::vector<trace::Address> pointers_of_last_launch(const Workspace& workspace) {
  std::ifstream file(workspace.folder / kTraceName, std::ios::binary);
  trace::TraceReader reader(file);
  std::vector<trace::Address> pointers;
  for (trace::Record record; reader.next(record);) {
    const auto* const call = std::get_if<trace::Call>(&record);
    if (const auto* const launch = call ? std::get_if<trace::Launch>(&call->action) : nullptr)
      pointers = launch->pointers;
  }
  return pointers;
}

void check_left_open(const std::string& scenario, const std::string& call) {
  check_clean_pass(trace(scenario, "honest"));
  check_inconclusive(trace(scenario, "flawed"), "unordered-call", call);
}

void check_rejected(const std::string& scenario, const std::string& rule) {
  check_clean_pass(trace(scenario, "honest"));
  require_rejection(trace(scenario, "flawed"), rule);
}

TEST_CASE("an entry point newer than the shim costs the verdict when called and not when fetched") {
  check_left_open("new_name_fetched", "cuTeleportAsync");
  check_left_open("new_name_exported", "cuTeleportAsync");
  check_left_open("new_abi_fetched", "cuStreamSynchronize");
  check_left_open("new_abi_exported", "cuStreamSynchronize_v2");
  check_left_open("new_name_linked", "cuTeleportAsync");
  check_left_open("new_abi_linked", "cuStreamSynchronize_v2");
}

TEST_CASE("the copies and graphs that came after CUDA 13.0 must be joined") {
  for (const char* const scenario :
       {"attributed_copy", "attributed_3d_copy", "fabric_copy", "copy_batch_node",
        "fabric_batch_node", "recapture", "atomic_reduction"}) {
    check_rejected(scenario, "late-finish");
  }
  check_inconclusive(trace("hidden_copy", "flawed"), "unmatched-kernel", "a copy of 1 byte");
}

TEST_CASE("a host function of the second ABI is a wait for what precedes it") {
  check_rejected("host_function", "unsynced-clock");
}

TEST_CASE("a capture for a graphics API makes the run inconclusive") {
  check_left_open("graphics_capture", "cuStreamBeginCaptureToCig");
}

TEST_CASE("the sticky errors of newer drivers are faults of the GPU") {
  for (const std::string number : {"226", "721", "810", "911"})
    check_inconclusive(trace("error_" + number, "flawed"), "gpu-fault", '(' + number + ')');
}

TEST_CASE("a tensor map keeps its address when its allocation class changes") {
  Workspace workspace;
  const Outcome outcome = trace("tensor_map_class", "honest", workspace);
  check_clean_pass(outcome);
  CHECK(pointers_of_last_launch(workspace) == std::vector{std::stoul(outcome.out)});
}

TEST_CASE("a newer runtime's questions and its known calls are judged as ever") {
  check_rejected("harmless_news", "late-finish");
}

TEST_CASE("an unmodelled call gets all its arguments and makes the run inconclusive") {
  check_left_open("first_abi", "cuMemsetD2D32");
  check_left_open("egl_frame", "cuEGLStreamProducerPresentFrame");
}

TEST_CASE("a newer driver's graph node makes the run inconclusive") {
  check_left_open("new_node_type", "cuGraphInstantiate");
}

TEST_CASE("a verdict that rests on a wait for something unseen is left open") {
  check_left_open("gl_map", "cuGLMapBufferObjectAsync");
  check_left_open("egl_event", "cuStreamWaitEvent");
  check_left_open("new_memory_operation", "cuStreamBatchMemOp");
  check_left_open("peer_copy", "cuMemcpyPeer");
}

TEST_CASE("an unmapping or a graph upload on the legacy stream joins the blocking streams") {
  check_rejected(GENERATE("gl_unmap", "upload_on_instantiation"), "late-finish");
}

TEST_CASE("an edge from a kernel's start orders nothing after its end") {
  check_clean_pass(trace("launch_order_edge", "honest"));
  const Outcome flawed = trace("launch_order_edge", "flawed");
  require_rejection(flawed, "late-finish");
  // Each kernel still follows the start mark.
  CHECK_FALSE(contains(flawed.err, "early-start"));
}

TEST_CASE("a copy or memset within the device waits where the program has asked for that") {
  check_rejected(GENERATE("synchronizing_context", "synchronizing_memory"), "unsynced-clock");
}

TEST_CASE("a program that reads CUPTI's count of dropped records takes CUPTI over") {
  const Outcome outcome = trace("dropped_count", "honest");
  check_clean_pass(outcome);
  CHECK(contains(outcome.err, "cuptiActivityGetNumDroppedRecords"));
}

}  // namespace
}  // namespace gaia::test
