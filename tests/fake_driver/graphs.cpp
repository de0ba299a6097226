// Building graphs and reading them back.
#include "tests/fake_driver/graphs.h"

#include <algorithm>
#include <map>

#include "tests/fake_driver/handles.h"
#include "tests/fake_driver/launches.h"

using namespace fake;

namespace {

// In the order of Operation's alternatives.
constexpr std::array<CUgraphNodeType, std::variant_size_v<Operation>> kNodeTypes{
    CU_GRAPH_NODE_TYPE_EMPTY,      CU_GRAPH_NODE_TYPE_KERNEL, CU_GRAPH_NODE_TYPE_MEMCPY,
    CU_GRAPH_NODE_TYPE_MEMSET,     CU_GRAPH_NODE_TYPE_HOST,   CU_GRAPH_NODE_TYPE_EVENT_RECORD,
    CU_GRAPH_NODE_TYPE_WAIT_EVENT, CU_GRAPH_NODE_TYPE_GRAPH};

template <typename Kind>
Kind& operation_of(CUgraphNode node) {
  auto* operation = std::get_if<Kind>(&checked(node).operation);
  require(operation != nullptr);
  return *operation;
}

CUgraph clone_graph(const CUgraph_st& original) {
  CUgraph copy = create(CUgraph_st{});
  std::map<CUgraphNode, CUgraphNode> copy_of;
  for (CUgraphNode node : original.nodes) {
    std::vector<CUgraphNode> dependencies = node->dependencies;
    for (CUgraphNode& dependency : dependencies) dependency = copy_of.at(dependency);
    copy_of[node] = add_node(*copy, dependencies, node->operation);
  }
  return copy;
}

// The driver's list protocol: without an array, give the count; otherwise fill what fits.
void give_list(const std::vector<CUgraphNode>& list, CUgraphNode* array, std::size_t* count) {
  if (array == nullptr) {
    *count = list.size();
    return;
  }
  std::fill_n(array, *count, nullptr);
  *count = std::min(*count, list.size());
  std::copy_n(list.begin(), *count, array);
}

template <typename Parameters>
CUresult get_kernel_parameters(CUgraphNode node, Parameters* parameters) {
  return entry_point([&] {
    auto& kernel = operation_of<Kernel>(node);
    node->argument_addresses = {&kernel.arguments.buffer, &kernel.arguments.count};
    *parameters = {};
    parameters->func = kernel.function;
    parameters->gridDimX = kernel.grid[0];
    parameters->gridDimY = kernel.grid[1];
    parameters->gridDimZ = kernel.grid[2];
    parameters->blockDimX = kernel.block[0];
    parameters->blockDimY = kernel.block[1];
    parameters->blockDimZ = kernel.block[2];
    parameters->kernelParams = node->argument_addresses.data();
  });
}

}  // namespace

CUgraphNode fake::add_node(CUgraph_st& graph, std::span<const CUgraphNode> dependencies,
                           const Operation& operation) {
  return graph.nodes.emplace_back(create(CUgraphNode_st{
      .operation = operation, .dependencies = {dependencies.begin(), dependencies.end()}}));
}

CUresult cuGraphCreate(CUgraph* graph, unsigned /*flags*/) {
  return entry_point([&] { *graph = create(CUgraph_st{}); });
}

CUresult cuGraphDestroy(CUgraph graph) {
  return entry_point([&] {
    for (CUgraphNode node : checked(graph).nodes) handles<CUgraphNode_st>().destroy(node);
    handles<CUgraph_st>().destroy(graph);
  });
}

CUresult cuGraphAddKernelNode_v2(CUgraphNode* node, CUgraph graph, const CUgraphNode* dependencies,
                                 std::size_t count, const CUDA_KERNEL_NODE_PARAMS* launch) {
  return entry_point([&] {
    *node = add_node(checked(graph), {dependencies, count}, make_kernel(*launch));
  });
}

CUresult cuGraphAddChildGraphNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* dependencies,
                                  std::size_t count, CUgraph child) {
  return entry_point([&] {
    *node =
        add_node(checked(graph), {dependencies, count}, ChildGraph{clone_graph(checked(child))});
  });
}

CUresult cuGraphAddEmptyNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* dependencies,
                             std::size_t count) {
  return entry_point([&] { *node = add_node(checked(graph), {dependencies, count}, Empty{}); });
}

// Newest first: the real driver promises no order, so a tracer must not lean on one.
CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode* nodes, std::size_t* count) {
  return entry_point([&] {
    const auto& oldest_first = checked(graph).nodes;
    give_list({oldest_first.rbegin(), oldest_first.rend()}, nodes, count);
  });
}

CUresult cuGraphGetEdges_v2(CUgraph graph, CUgraphNode* from, CUgraphNode* to,
                            CUgraphEdgeData* data, std::size_t* count) {
  return entry_point([&] {
    require((from == nullptr) == (to == nullptr));
    std::vector<CUgraphNode> sources;
    std::vector<CUgraphNode> targets;
    for (CUgraphNode node : checked(graph).nodes) {
      sources.insert(sources.end(), node->dependencies.begin(), node->dependencies.end());
      targets.resize(sources.size(), node);
    }
    give_list(sources, from, count);
    give_list(targets, to, count);
    if (data != nullptr) std::fill_n(data, *count, CUgraphEdgeData{});
  });
}

CUresult cuGraphGetEdges(CUgraph graph, CUgraphNode* from, CUgraphNode* to, std::size_t* count) {
  return cuGraphGetEdges_v2(graph, from, to, nullptr, count);
}

CUresult cuGraphNodeGetType(CUgraphNode node, CUgraphNodeType* type) {
  return entry_point([&] { *type = kNodeTypes.at(checked(node).operation.index()); });
}

CUresult cuGraphKernelNodeGetParams(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS_v1* parameters) {
  return get_kernel_parameters(node, parameters);
}

CUresult cuGraphKernelNodeGetParams_v2(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS* parameters) {
  return get_kernel_parameters(node, parameters);
}

CUresult cuGraphMemcpyNodeGetParams(CUgraphNode node, CUDA_MEMCPY3D* shape) {
  return entry_point([&] { *shape = operation_of<Copy>(node).shape; });
}

CUresult cuGraphMemsetNodeGetParams(CUgraphNode node, CUDA_MEMSET_NODE_PARAMS* shape) {
  return entry_point([&] { *shape = operation_of<Fill>(node).shape; });
}

CUresult cuGraphHostNodeGetParams(CUgraphNode node, CUDA_HOST_NODE_PARAMS* target) {
  return entry_point([&] { *target = operation_of<HostCall>(node).target; });
}

CUresult cuGraphEventRecordNodeGetEvent(CUgraphNode node, CUevent* event) {
  return entry_point([&] { *event = operation_of<EventRecord>(node).event; });
}

CUresult cuGraphEventWaitNodeGetEvent(CUgraphNode node, CUevent* event) {
  return entry_point([&] { *event = operation_of<EventWait>(node).event; });
}

CUresult cuGraphChildGraphNodeGetGraph(CUgraphNode node, CUgraph* graph) {
  return entry_point([&] { *graph = operation_of<ChildGraph>(node).graph; });
}
