#pragma once

#include <bit>
#include <utility>

#include "cupti/activity.h"
#include "shim/hooks/call.h"
#include "shim/hooks/graph_snapshot.h"
#include "shim/hooks/handle_memory.h"
#include "shim/hooks/handle_streams.h"

namespace gaia::shim {

inline constexpr auto& capture_begin = OnStream<trace::CaptureBegin, 0>::describe;

// A capture that fails ends all the same, without a graph.
inline void capture_end(Attempt& call, CUstream stream, CUgraph* graph) {
  const bool has_graph = call.succeeded() && graph != nullptr;
  call.record(trace::CaptureEnd{call.stream(stream), has_graph ? handle_of(*graph) : 0});
}

inline void record_snapshot(Call& call, CUgraphExec executable, CUgraph graph, bool update,
                            CUgraphNode child_node = nullptr) {
  auto nodes = snapshot_graph(graph, call.recorder());
  if (!nodes) return call.record(trace::Unmodelled{});
  if (watching_data && child_node == nullptr) {
    payloads::define_graph(handle_of(executable), *nodes, update);
  }
  call.record_creation(trace::GraphInstantiate{handle_of(executable), handle_of(graph),
                                               std::move(*nodes), update, handle_of(child_node),
                                               cupti::graph_id(executable)});
}

inline void graph_instantiate(Call& call, CUgraphExec* executable, CUgraph graph,
                              Word /*options*/) {
  record_snapshot(call, *executable, graph, false);
}

inline void graph_instantiate_and_upload(Call& call, CUgraphExec* executable, CUgraph graph,
                                         const CUDA_GRAPH_INSTANTIATE_PARAMS* options) {
  // On the legacy stream, an upload orders the blocking streams like any other step.
  if ((options->flags & CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD) != 0) {
    call.record(trace::StreamStep{call.stream(options->hUploadStream)});
  }
  record_snapshot(call, *executable, graph, false);
}

inline void graph_instantiate_with_log(Call& call, CUgraphExec* executable, CUgraph graph,
                                       Word /*error_node*/, Word /*log*/, Word /*log_size*/) {
  record_snapshot(call, *executable, graph, false);
}

inline void graph_update(Call& call, CUgraphExec executable, CUgraph graph, Word /*result*/) {
  record_snapshot(call, executable, graph, true);
}

inline void graph_update_v1(Call& call, CUgraphExec executable, CUgraph graph, Word /*error_node*/,
                            Word /*result*/) {
  record_snapshot(call, executable, graph, true);
}

inline void child_node_update(Call& call, CUgraphExec executable, CUgraphNode node, CUgraph child) {
  record_snapshot(call, executable, child, true, node);
}

inline void record_node(Call& call, CUgraphExec executable, CUgraphNode node,
                        trace::NodeAction action) {
  if (watching_data) payloads::update_node(handle_of(executable), handle_of(node), action);
  call.record(trace::GraphNodeUpdate{handle_of(executable), handle_of(node), std::move(action)});
}

template <class Parameters>
void kernel_node_update(Call& call, CUgraphExec executable, CUgraphNode node,
                        const Parameters* parameters) {
  record_node(call, executable, node, kernel_node(*parameters, call.recorder()));
}

inline void copy_node_update(Call& call, CUgraphExec executable, CUgraphNode node,
                             const CUDA_MEMCPY3D* shape, Word /*context*/) {
  record_node(call, executable, node, copy_of(*shape));
}

inline void fill_node_update(Call& call, CUgraphExec executable, CUgraphNode node,
                             const CUDA_MEMSET_NODE_PARAMS* parameters, Word /*context*/) {
  record_node(call, executable, node, fill_node(*parameters));
}

inline void record_node_update(Call& call, CUgraphExec executable, CUgraphNode node,
                               CUevent event) {
  record_node(call, executable, node, trace::EventRecord{0, handle_of(event), true});
}

inline void wait_node_update(Call& call, CUgraphExec executable, CUgraphNode node, CUevent event) {
  record_node(call, executable, node, trace::EventWait{0, handle_of(event), true});
}

inline void any_node_update(Call& call, CUgraphExec executable, CUgraphNode node,
                            const CUgraphNodeParams* parameters) {
  switch (std::bit_cast<int>(parameters->type)) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
      return kernel_node_update(call, executable, node, &parameters->kernel);
    case CU_GRAPH_NODE_TYPE_MEMCPY:
      return record_node(call, executable, node, copy_of(parameters->memcpy.copyParams));
    case CU_GRAPH_NODE_TYPE_MEMSET:
      return record_node(call, executable, node, fill_node(parameters->memset));
    case CU_GRAPH_NODE_TYPE_GRAPH:
      return child_node_update(call, executable, node, parameters->graph.graph);
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
      return record_node_update(call, executable, node, parameters->eventRecord.event);
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
      return wait_node_update(call, executable, node, parameters->eventWait.event);
    default:  // The snapshot holds no parameters of the other kinds.
      return;
  }
}

inline void node_enable(Call& call, CUgraphExec executable, CUgraphNode node, unsigned enabled) {
  call.record(trace::GraphNodeEnable{handle_of(executable), handle_of(node), enabled != 0});
}

inline void executable_destroy(Call& call, CUgraphExec executable) {
  call.record(trace::Destroy{trace::ObjectKind::executable, handle_of(executable)});
}

inline void graph_launch(Attempt& call, CUgraphExec executable, CUstream stream) {
  call.record(trace::GraphLaunch{call.stream(stream), handle_of(executable)});
  if (watching_data && call.succeeded()) {
    payloads::watch_graph(call.recorder(), call.header(), handle_of(executable),
                          call.stream(stream));
  }
}

}  // namespace gaia::shim
