// Instantiating, updating and launching graphs.
#include <algorithm>

#include "tests/fake_driver/controls.h"
#include "tests/fake_driver/device.h"
#include "tests/fake_driver/handles.h"
#include "tests/fake_driver/launches.h"
#include "tests/fake_driver/streams.h"

using namespace fake;

namespace {

using Steps = std::vector<CUgraphExec_st::Step>;

Steps flatten(const CUgraph_st& graph) {
  Steps steps;
  for (CUgraphNode node : graph.nodes) {
    steps.push_back({node, node->operation});
    if (const auto* child = std::get_if<ChildGraph>(&node->operation)) {
      const Steps inner = flatten(*child->graph);
      steps.insert(steps.end(), inner.begin(), inner.end());
    }
  }
  return steps;
}

bool same_kinds(const Steps& left, const Steps& right) {
  return std::equal(left.begin(), left.end(), right.begin(), right.end(),
                    [](const auto& one, const auto& other) {
                      return one.operation.index() == other.operation.index();
                    });
}

void replace_step(CUgraphExec executable, CUgraphNode node, const Operation& operation) {
  Steps& steps = checked(executable).steps;
  const auto step = std::find_if(steps.begin(), steps.end(),
                                 [&](const auto& candidate) { return candidate.source == node; });
  require(step != steps.end() && step->operation.index() == operation.index());
  step->operation = operation;
}

}  // namespace

std::uint32_t fake_cuda_executable_graph_id(CUgraphExec executable) {
  std::uint32_t id = 0;
  entry_point([&] { id = checked(executable).id; });
  return id;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* executable, CUgraph graph,
                                     unsigned long long /*flags*/) {
  static std::uint32_t last_id = 0;
  return entry_point([&] {
    *executable = create(CUgraphExec_st{.id = ++last_id, .steps = flatten(checked(graph))});
  });
}

CUresult cuGraphInstantiate(CUgraphExec* executable, CUgraph graph, CUgraphNode* /*error_node*/,
                            char* /*log*/, std::size_t /*log_size*/) {
  return cuGraphInstantiateWithFlags(executable, graph, 0);
}

CUresult cuGraphInstantiate_v2(CUgraphExec* executable, CUgraph graph, CUgraphNode* /*error_node*/,
                               char* /*log*/, std::size_t /*log_size*/) {
  return cuGraphInstantiateWithFlags(executable, graph, 0);
}

CUresult cuGraphInstantiateWithParams(CUgraphExec* executable, CUgraph graph,
                                      CUDA_GRAPH_INSTANTIATE_PARAMS* parameters) {
  const CUresult result = cuGraphInstantiateWithFlags(executable, graph, parameters->flags);
  parameters->result_out =
      result == CUDA_SUCCESS ? CUDA_GRAPH_INSTANTIATE_SUCCESS : CUDA_GRAPH_INSTANTIATE_ERROR;
  return result;
}

CUresult cuGraphExecDestroy(CUgraphExec executable) { return destroy(executable); }

CUresult cuGraphExecUpdate(CUgraphExec executable, CUgraph graph, CUgraphNode* /*error_node*/,
                           CUgraphExecUpdateResult* outcome) {
  return entry_point([&] {
    Steps& steps = checked(executable).steps;
    const Steps updated = flatten(checked(graph));
    *outcome = CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED;
    require(same_kinds(steps, updated), CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE);
    // Single nodes are still addressed by the handles of the graph that was instantiated.
    for (std::size_t i = 0; i < steps.size(); ++i) steps[i].operation = updated[i].operation;
    *outcome = CU_GRAPH_EXEC_UPDATE_SUCCESS;
  });
}

CUresult cuGraphExecUpdate_v2(CUgraphExec executable, CUgraph graph,
                              CUgraphExecUpdateResultInfo* info) {
  *info = {};
  return cuGraphExecUpdate(executable, graph, &info->errorNode, &info->result);
}

CUresult cuGraphExecKernelNodeSetParams_v2(CUgraphExec executable, CUgraphNode node,
                                           const CUDA_KERNEL_NODE_PARAMS* launch) {
  return entry_point([&] { replace_step(executable, node, make_kernel(*launch)); });
}

CUresult cuGraphExecEventRecordNodeSetEvent(CUgraphExec executable, CUgraphNode node,
                                            CUevent event) {
  return entry_point([&] { replace_step(executable, node, EventRecord{&checked(event)}); });
}

CUresult cuGraphExecEventWaitNodeSetEvent(CUgraphExec executable, CUgraphNode node, CUevent event) {
  return entry_point([&] { replace_step(executable, node, EventWait{&checked(event)}); });
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
  return entry_point([&] {
    require_not_capturing(resolve(stream));
    run_graph(resolve(stream), checked(executable));
  });
}
