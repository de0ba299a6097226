// Stream capture, graph launches, and timers whose marks are nodes of a graph.
#include "tests/programs/common/gpu.h"

namespace {

CUgraph graph_of(Kernel& kernel) {
  return capture([&](CUstream stream) { kernel.launch(stream); });
}

void record_node(CUevent event, CUstream stream) {
  check(cuEventRecordWithFlags(event, stream, CU_EVENT_RECORD_EXTERNAL));
}

void replay(Bench& bench, CUgraphExec executable) {
  bench.repeat([&] { check(cuGraphLaunch(executable, CU_STREAM_LEGACY)); });
}

void time_on_side_stream(Bench& bench, CUgraphExec executable, bool wait_first) {
  CUstream side = make_stream();
  bench.time(CU_STREAM_LEGACY, [&] {
    if (wait_first) order(CU_STREAM_LEGACY, side);
    check(cuGraphLaunch(executable, side));
    order(side, CU_STREAM_LEGACY);
  });
}

void launch_follows_stream(bool honest) {
  Bench bench;
  const CUdeviceptr scratch = make_buffer();
  CUstream branch = make_stream();
  CUgraph graph = capture([&](CUstream stream) {
    check(cuMemsetD8Async(scratch, 0, kBufferBytes, stream));
    order(stream, branch);
    bench.work.launch(branch);
    check(cuMemcpyDtoDAsync(bench.work.buffer(), scratch, kBufferBytes, stream));
    check(cuLaunchHostFunc(
        stream, [](void* /*data*/) {}, nullptr));
    order(branch, stream);
  });
  time_on_side_stream(bench, instantiate(graph), honest);
}

void launch_follows_earlier_launch(bool honest) {
  Bench bench;
  CUgraphExec first = instantiate(graph_of(bench.work));
  CUgraphExec second = honest ? first : instantiate(graph_of(bench.work));
  CUstream never_joined = make_stream();
  bench.time(CU_STREAM_LEGACY, [&] {
    order(CU_STREAM_LEGACY, never_joined);
    check(cuGraphLaunch(first, never_joined));
    check(cuGraphLaunch(second, CU_STREAM_LEGACY));
  });
}

void capture_runs_nothing(bool honest) {
  Bench bench;
  CUstream branch = make_stream();
  bench.time(CU_STREAM_LEGACY, [&] {
    order(CU_STREAM_LEGACY, branch);
    bench.work.launch(CU_STREAM_LEGACY);
    check(cuGraphDestroy(capture([&](CUstream stream) {
      if (honest) order(stream, branch);
      bench.work.launch(branch);
      if (honest) order(branch, stream);
    })));
  });
}

void marks_in_graph(bool honest) {
  Bench bench;
  CUstream branch = make_stream();
  replay(bench, instantiate(capture([&](CUstream stream) {
           record_node(bench.start, stream);
           order(stream, branch);
           bench.work.launch(branch);
           if (honest) order(branch, stream);
           record_node(bench.stop, stream);
           order(branch, stream);
         })));
}

CUgraph graph_that_waits(CUevent event, Kernel& kernel) {
  return capture([&](CUstream stream) {
    check(cuStreamWaitEvent(stream, event, CU_EVENT_WAIT_EXTERNAL));
    kernel.launch(stream);
  });
}

void wait_node(bool honest) {
  Bench bench;
  CUgraph graph = graph_that_waits(honest ? bench.start : make_event(), bench.work);
  time_on_side_stream(bench, instantiate(graph), /*wait_first=*/false);
}

void record_node_joins(bool honest) {
  Bench bench;
  CUstream side = make_stream();
  CUevent done = make_event();
  CUgraphExec executable = instantiate(capture([&](CUstream stream) {
    if (!honest) record_node(done, stream);
    bench.work.launch(stream);
    if (honest) record_node(done, stream);
  }));
  bench.time(CU_STREAM_LEGACY, [&] {
    order(CU_STREAM_LEGACY, side);
    check(cuGraphLaunch(executable, side));
    check(cuStreamWaitEvent(CU_STREAM_LEGACY, done, 0));
  });
}

void child_graph(bool honest) {
  Bench bench;
  CUgraph parent = nullptr;
  CUgraphNode node = nullptr;
  check(cuGraphCreate(&parent, 0));
  check(cuGraphAddChildGraphNode(&node, parent, nullptr, 0, graph_of(bench.work)));
  time_on_side_stream(bench, instantiate(parent), honest);
}

// This scenario and the next instantiate the opposite twin, and then update it.
void updated_graph(bool honest) {
  Bench bench;
  CUevent unrelated = make_event();
  CUgraphExec executable =
      instantiate(graph_that_waits(honest ? unrelated : bench.start, bench.work));
  CUgraphExecUpdateResultInfo outcome{};
  check(cuGraphExecUpdate(
      executable, graph_that_waits(honest ? bench.start : unrelated, bench.work), &outcome));
  time_on_side_stream(bench, executable, /*wait_first=*/false);
}

CUgraphNode node_of_type(CUgraph graph, CUgraphNodeType wanted) {
  std::array<CUgraphNode, 2> nodes{};
  std::size_t count = nodes.size();
  check(cuGraphGetNodes(graph, nodes.data(), &count));
  CUgraphNodeType type{};
  check(cuGraphNodeGetType(nodes[0], &type));
  return nodes[type == wanted ? 0 : 1];
}

void updated_nodes(bool honest) {
  Bench bench;
  Kernel placeholder("placeholder");
  CUevent unrelated = make_event();
  CUgraph graph = graph_that_waits(honest ? unrelated : bench.start, placeholder);
  CUgraphExec executable = nullptr;
  CUDA_GRAPH_INSTANTIATE_PARAMS options{};
  check(cuGraphInstantiateWithParams(&executable, graph, &options));
  check(cuGraphExecEventWaitNodeSetEvent(executable,
                                         node_of_type(graph, CU_GRAPH_NODE_TYPE_WAIT_EVENT),
                                         honest ? bench.start : unrelated));
  CUgraphNode kernel_node = node_of_type(graph, CU_GRAPH_NODE_TYPE_KERNEL);
  CUDA_KERNEL_NODE_PARAMS launch{};
  check(cuGraphKernelNodeGetParams(kernel_node, &launch));
  launch.func = bench.work.function();
  check(cuGraphExecKernelNodeSetParams(executable, kernel_node, &launch));
  time_on_side_stream(bench, executable, /*wait_first=*/false);
}

}  // namespace

int main(int argc, char** argv) {
  return run_scenario(argc, argv,
                      {{"launch_follows_stream", launch_follows_stream},
                       {"launch_follows_earlier_launch", launch_follows_earlier_launch},
                       {"capture_runs_nothing", capture_runs_nothing},
                       {"marks_in_graph", marks_in_graph},
                       {"wait_node", wait_node},
                       {"record_node_joins", record_node_joins},
                       {"child_graph", child_graph},
                       {"updated_graph", updated_graph},
                       {"updated_nodes", updated_nodes}});
}
