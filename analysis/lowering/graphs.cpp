#include "analysis/lowering/graphs.h"

#include <functional>
#include <queue>

#include "trace/bytes.h"

namespace gaia::analysis {

void Graphs::instantiate(const trace::GraphInstantiate& action) {
  Executable& executable = executables_[action.executable];
  std::size_t first = 0;
  if (!action.update) {
    executable = {.cupti_id = action.cupti_id};
    for (const trace::GraphNode& node : action.nodes) {
      if (std::ranges::any_of(node.after,
                              [&](auto other) { return other >= action.nodes.size(); })) {
        throw trace::FormatError("it is damaged: a graph has an edge to no node");
      }
      executable.nodes.push_back({node.handle, node.after});
    }
  } else if (action.child_node != 0) {
    const Node* const child = find_node(action.executable, action.child_node);
    if (child == nullptr) return;
    first = static_cast<std::size_t>(child - executable.nodes.data()) + 1;
  }
  // An update has the same topology, and the nodes keep the handles of the original graph.
  for (std::size_t i = 0; i < action.nodes.size() && first + i < executable.nodes.size(); ++i) {
    set_action(executable.nodes[first + i], action.nodes[i].action);
  }
  executable.whole.reset();
  if (const auto capture = captures_.find(action.graph); capture != captures_.end()) {
    executable.capture = capture->second;
  }
  if (!action.update) plan_expansion(executable);
}

void Graphs::update(const trace::GraphNodeUpdate& action) {
  if (Node* const node = find_node(action.executable, action.node))
    set_action(*node, action.action);
}

void Graphs::enable(const trace::GraphNodeEnable& action) {
  if (Node* const node = find_node(action.executable, action.node)) node->enabled = action.enabled;
}

void Graphs::launch(trace::Handle executable, StreamId stream, const Origin& call) {
  const auto found = executables_.find(executable);
  if (found == executables_.end()) return process_.unmodelled.push_back(call);
  Executable& graph = found->second;
  const bool whole = graph.sorted.empty();
  const OpId first = whole ? streams_.submit(stream, OpKind::work, whole_task(graph), call)
                           : streams_.submit(stream, OpKind::step, kNoWork, call);
  process_.order.add_edge(graph.last_launch, first);
  graph.last_launch = whole ? first : expand(graph, first, stream, call);
  process_.graph_launches.push_back({first, graph.last_launch, graph.cupti_id, graph.capture});
}

void Graphs::set_action(Node& node, const trace::NodeAction& action) {
  std::visit(
      [&]<class Action>(const Action& typed) {
        if constexpr (requires { tasks_.of(typed); }) {
          node.kind = OpKind::work;
          node.task = tasks_.of(typed);
        } else if constexpr (requires { typed.event; }) {
          node.kind = std::is_same_v<Action, trace::EventRecord> ? OpKind::record : OpKind::step;
          node.event = typed.event;
        } else if constexpr (std::is_same_v<Action, trace::ExternalWait>) {
          node.kind = OpKind::blind_wait;
        }
      },
      action);
}

// Whoever looks for a node is about to change it.
Graphs::Node* Graphs::find_node(trace::Handle executable, trace::Handle node) {
  Executable& graph = executables_[executable];
  graph.whole.reset();
  const auto found = std::ranges::find(graph.nodes, node, &Node::handle);
  return found == graph.nodes.end() ? nullptr : &*found;
}

// Sorts the nodes, keeping to the order of their creation where the edges allow, and covers them
// with lanes. Launches of one executable never overlap, so they can share those lanes.
void Graphs::plan_expansion(Executable& executable) {
  std::vector<Node>& nodes = executable.nodes;
  if (std::ranges::none_of(nodes, [](const Node& node) {
        return node.event != 0 || node.kind == OpKind::blind_wait;
      })) {
    return;
  }
  std::vector<std::vector<std::uint32_t>> followers(nodes.size());
  std::vector<std::size_t> waiting(nodes.size());
  std::priority_queue<std::uint32_t, std::vector<std::uint32_t>, std::greater<>> ready;
  for (std::uint32_t i = 0; i < nodes.size(); ++i) {
    for (const std::uint32_t earlier : nodes[i].after) followers[earlier].push_back(i);
    waiting[i] = nodes[i].after.size();
    if (waiting[i] == 0) ready.push(i);
  }
  std::vector<bool> continued(nodes.size());
  while (!ready.empty()) {
    const std::uint32_t i = ready.top();
    ready.pop();
    executable.sorted.push_back(i);
    const auto open = std::ranges::find_if(nodes[i].after, [&](auto j) { return !continued[j]; });
    if (open != nodes[i].after.end()) {
      continued[*open] = true;
      nodes[i].lane = nodes[*open].lane;
    } else {
      nodes[i].lane = process_.order.add_lane();
    }
    for (const std::uint32_t follower : followers[i]) {
      if (--waiting[follower] == 0) ready.push(follower);
    }
  }
  if (executable.sorted.size() != nodes.size()) {
    throw trace::FormatError("it is damaged: a graph has a cycle");
  }
}

TaskId Graphs::whole_task(Executable& executable) {
  if (!executable.whole) {
    std::vector<TaskId> work;
    for (const Node& node : executable.nodes) {
      if (node.enabled && node.kind == OpKind::work) work.push_back(node.task);
    }
    executable.whole = tasks_.of_graph(std::move(work));
  }
  return *executable.whole;
}

OpId Graphs::expand(const Executable& executable, OpId opening, StreamId stream,
                    const Origin& call) {
  Order& order = process_.order;
  std::vector<OpId> ops(executable.nodes.size());
  for (const std::uint32_t i : executable.sorted) {
    const Node& node = executable.nodes[i];
    Op op(call, OpKind::step, stream);
    op.in_graph = true;
    if (node.enabled) {
      op.kind = node.event != 0 && node.kind != OpKind::record ? events_[node.event].wait_kind()
                                                               : node.kind;
      op.task = node.task;
    }
    ops[i] = streams_.add_op(node.lane, op);
    if (node.after.empty()) order.add_edge(opening, ops[i]);
    for (const std::uint32_t earlier : node.after) order.add_edge(ops[earlier], ops[i]);
    if (node.kind == OpKind::record) {
      events_[node.event].recorded_by(ops[i]);
    } else if (node.event != 0) {
      order.add_edge(events_[node.event].record, ops[i]);
    }
  }
  const OpId closing = streams_.submit(stream, OpKind::step, kNoWork, call);
  for (const OpId op : ops) {
    if (order.last_in(order.lane_of(op)) == op) order.add_edge(op, closing);
  }
  return closing;
}

}  // namespace gaia::analysis
