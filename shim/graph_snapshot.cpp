#include "shim/graph_snapshot.h"

#include <unordered_map>

#include "shim/handle_memory.h"
#include "shim/handle_streams.h"

namespace gaia::shim {
namespace {

constinit DriverFunction<CUgraph, CUgraphNode*, std::size_t*> get_nodes("cuGraphGetNodes");
constinit DriverFunction<CUgraph, CUgraphNode*, CUgraphNode*, CUgraphEdgeData*, std::size_t*>
    get_edges("cuGraphGetEdges_v2");
constinit DriverFunction<CUgraphNode, CUgraphNodeType*> get_type("cuGraphNodeGetType");
constinit DriverFunction<CUgraphNode, CUDA_KERNEL_NODE_PARAMS_v2*> get_kernel(
    "cuGraphKernelNodeGetParams_v2");
constinit DriverFunction<CUgraphNode, CUkernelNodeAttrID, CUkernelNodeAttrValue*> get_attribute(
    "cuGraphKernelNodeGetAttribute");
constinit DriverFunction<CUgraphNode, CUDA_MEMCPY3D*> get_copy("cuGraphMemcpyNodeGetParams");
constinit DriverFunction<CUgraphNode, CUDA_MEMSET_NODE_PARAMS*> get_fill(
    "cuGraphMemsetNodeGetParams");
constinit DriverFunction<CUgraphNode, CUevent*> get_recorded("cuGraphEventRecordNodeGetEvent");
constinit DriverFunction<CUgraphNode, CUevent*> get_awaited("cuGraphEventWaitNodeGetEvent");
constinit DriverFunction<CUgraphNode, CUgraph*> get_child("cuGraphChildGraphNodeGetGraph");

class Snapshot {
 public:
  explicit Snapshot(Recorder& recorder) : recorder_(recorder) {}

  bool add_graph(CUgraph graph) {
    std::size_t count = 0;
    if (get_nodes(graph, nullptr, &count) != CUDA_SUCCESS) return false;
    std::vector<CUgraphNode> handles(count);
    if (count > 0 && get_nodes(graph, handles.data(), &count) != CUDA_SUCCESS) return false;

    std::unordered_map<CUgraphNode, Ends> ends;
    for (CUgraphNode handle : handles) {
      const auto first = static_cast<std::uint32_t>(nodes.size());
      if (!add_node(handle)) return false;
      ends[handle] = {first, static_cast<std::uint32_t>(nodes.size() - 1)};
    }

    if (get_edges(graph, nullptr, nullptr, nullptr, &count) != CUDA_SUCCESS) return false;
    std::vector<CUgraphNode> from(count);
    std::vector<CUgraphNode> to(count);
    std::vector<CUgraphEdgeData> data(count);
    if (count > 0 &&
        get_edges(graph, from.data(), to.data(), data.data(), &count) != CUDA_SUCCESS) {
      return false;
    }
    for (std::size_t i = 0; i < count; ++i) {
      nodes[ends[to[i]].first].after.push_back(ends[from[i]].last);
    }
    return true;
  }

  std::vector<trace::GraphNode> nodes;

 private:
  struct Ends {
    std::uint32_t first = 0;
    std::uint32_t last = 0;
  };

  bool add_node(CUgraphNode handle) {
    CUgraphNodeType type{};
    if (get_type(handle, &type) != CUDA_SUCCESS) return false;
    if (type == CU_GRAPH_NODE_TYPE_GRAPH) return add_child(handle);
    std::optional<trace::NodeAction> action = action_of(handle, type);
    if (action) nodes.push_back({handle_of(handle), std::move(*action), {}});
    return action.has_value();
  }

  bool add_child(CUgraphNode handle) {
    const auto opening = static_cast<std::uint32_t>(nodes.size());
    nodes.push_back({handle_of(handle), trace::Nothing{}, {}});
    CUgraph child = nullptr;
    if (get_child(handle, &child) != CUDA_SUCCESS || !add_graph(child)) return false;
    trace::GraphNode closing{0, trace::Nothing{}, {opening}};
    for (std::uint32_t inner = opening + 1; inner < nodes.size(); ++inner) {
      if (nodes[inner].after.empty()) nodes[inner].after.push_back(opening);
      closing.after.push_back(inner);
    }
    nodes.push_back(std::move(closing));
    return true;
  }

  // Work whose parameters cannot be read is still work, but an event node needs its event.
  std::optional<trace::NodeAction> action_of(CUgraphNode node, CUgraphNodeType type) {
    CUevent event = nullptr;
    switch (type) {
      case CU_GRAPH_NODE_TYPE_KERNEL:
        return kernel_action(node);
      case CU_GRAPH_NODE_TYPE_MEMCPY: {
        CUDA_MEMCPY3D shape{};
        if (get_copy(node, &shape) != CUDA_SUCCESS) return trace::OtherWork{};
        return copy_of(shape);
      }
      case CU_GRAPH_NODE_TYPE_MEMSET: {
        CUDA_MEMSET_NODE_PARAMS parameters{};
        if (get_fill(node, &parameters) != CUDA_SUCCESS) return trace::OtherWork{};
        return fill_node(parameters);
      }
      case CU_GRAPH_NODE_TYPE_HOST:
        return trace::HostFunction{};
      case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
        if (get_recorded(node, &event) != CUDA_SUCCESS) return std::nullopt;
        return trace::EventRecord{0, handle_of(event), true};
      case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
        if (get_awaited(node, &event) != CUDA_SUCCESS) return std::nullopt;
        return trace::EventWait{0, handle_of(event), true};
      case CU_GRAPH_NODE_TYPE_EXT_SEMAS_WAIT:
      case CU_GRAPH_NODE_TYPE_BATCH_MEM_OP:
        return trace::ExternalWait{};
      case CU_GRAPH_NODE_TYPE_EMPTY:
      case CU_GRAPH_NODE_TYPE_EXT_SEMAS_SIGNAL:
      case CU_GRAPH_NODE_TYPE_MEM_ALLOC:
      case CU_GRAPH_NODE_TYPE_MEM_FREE:
        return trace::Nothing{};
      default:
        return trace::OtherWork{};
    }
  }

  trace::NodeAction kernel_action(CUgraphNode node) {
    CUDA_KERNEL_NODE_PARAMS_v2 parameters{};
    if (get_kernel(node, &parameters) != CUDA_SUCCESS) return trace::OtherWork{};
    trace::Launch launch = kernel_node(parameters, recorder_);
    CUkernelNodeAttrValue value{};
    if (get_attribute(node, CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW, &value) == CUDA_SUCCESS) {
      launch.persisting_bytes = persisting_bytes(value.accessPolicyWindow);
    }
    return launch;
  }

  Recorder& recorder_;
};

}  // namespace

std::optional<std::vector<trace::GraphNode>> snapshot_graph(CUgraph graph, Recorder& recorder) {
  Snapshot snapshot(recorder);
  if (!snapshot.add_graph(graph)) return std::nullopt;
  return std::move(snapshot.nodes);
}

}  // namespace gaia::shim
