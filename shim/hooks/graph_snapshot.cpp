#include "shim/hooks/graph_snapshot.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "shim/hooks/handle_memory.h"
#include "shim/hooks/handle_streams.h"

namespace gaia::shim {
namespace {

constinit DriverFunction<CUgraph, CUgraphNode*, std::size_t*> get_nodes("cuGraphGetNodes");
constinit DriverFunction<CUgraph, CUgraphNode*, CUgraphNode*, CUgraphEdgeData*, std::size_t*>
    get_edges("cuGraphGetEdges_v2");
constinit DriverFunction<CUgraphNode, int*> get_type("cuGraphNodeGetType");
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

// Types of nodes that older headers lack.
constexpr int kCopyBatchNode = 14;
constexpr int kFabricCopyBatchNode = 18;

// Over a programmatic edge the later kernel waits for the earlier one itself, as it does in a
// stream.
bool fires_at_start(const CUgraphEdgeData& edge) {
  return edge.from_port != CU_GRAPH_KERNEL_NODE_PORT_DEFAULT &&
         edge.type != CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC;
}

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
    std::vector<Edge> at_start;
    for (std::size_t i = 0; i < count; ++i) {
      const Edge edge{ends[from[i]].last, ends[to[i]].first};
      if (fires_at_start(data[i])) {
        at_start.push_back(edge);
      } else {
        nodes[edge.to].after.push_back(edge.from);
      }
    }
    inherit_dependencies(at_start);
    return true;
  }

  std::vector<trace::GraphNode> nodes;

 private:
  struct Ends {
    std::uint32_t first = 0;
    std::uint32_t last = 0;
  };

  struct Edge {
    std::uint32_t from = 0;
    std::uint32_t to = 0;
  };

  // A node that follows only a kernel's start follows what that kernel follows, and not the kernel.
  // Such edges can form chains, in any order.
  void inherit_dependencies(const std::vector<Edge>& edges) {
    for (bool grew = true; std::exchange(grew, false);) {
      for (const Edge& edge : edges) {
        std::vector<std::uint32_t>& after = nodes[edge.to].after;
        for (const std::uint32_t earlier : nodes[edge.from].after) {
          if (std::ranges::find(after, earlier) != after.end()) continue;
          after.push_back(earlier);
          grew = true;
        }
      }
    }
  }

  bool add_node(CUgraphNode handle) {
    int type = 0;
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
  std::optional<trace::NodeAction> action_of(CUgraphNode node, int type) {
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
      case CU_GRAPH_NODE_TYPE_CONDITIONAL:
      case kCopyBatchNode:
      case kFabricCopyBatchNode:
        return trace::OtherWork{};
      default:  // Reserved, as 16 and 17 are, or a newer driver's: it may be work, a mark or a
                // wait.
        return std::nullopt;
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
