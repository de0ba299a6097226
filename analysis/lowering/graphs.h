// Executable graphs. A launch follows its stream and the earlier launches of the same executable.
// It is one operation, unless the graph holds event nodes or waits: then each node is one.
#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "analysis/lowering/events.h"
#include "analysis/lowering/stream_order.h"
#include "analysis/lowering/task_table.h"
#include "analysis/model/model.h"

namespace gaia::analysis {

class Graphs {
 public:
  Graphs(Process& process, StreamOrder& streams, TaskTable& tasks, Events& events)
      : process_(process), streams_(streams), tasks_(tasks), events_(events) {}

  void captured(trace::Handle graph, std::size_t capture) { captures_[graph] = capture; }
  void instantiate(const trace::GraphInstantiate& action);
  void update(const trace::GraphNodeUpdate& action);
  void enable(const trace::GraphNodeEnable& action);
  void destroy(trace::Handle executable) { executables_.erase(executable); }
  void launch(trace::Handle executable, StreamId stream, const Origin& call);

 private:
  struct Node {
    trace::Handle handle = 0;
    std::vector<std::uint32_t> after;
    OpKind kind = OpKind::step;
    TaskId task = kNoWork;
    trace::Handle event = 0;
    bool enabled = true;
    LaneId lane{};
  };
  struct Executable {
    std::vector<Node> nodes;
    std::vector<std::uint32_t> sorted;  // empty where a launch is one operation
    std::optional<TaskId> whole;
    std::uint32_t cupti_id = 0;
    std::optional<std::size_t> capture;
    OpId last_launch = kNoOp;
  };

  void set_action(Node& node, const trace::NodeAction& action);
  Node* find_node(trace::Handle executable, trace::Handle node);
  void plan_expansion(Executable& executable);
  TaskId whole_task(Executable& executable);
  OpId expand(const Executable& executable, OpId opening, StreamId stream, const Origin& call);

  Process& process_;
  StreamOrder& streams_;
  TaskTable& tasks_;
  Events& events_;
  std::unordered_map<trace::Handle, Executable> executables_;
  std::unordered_map<trace::Handle, std::size_t> captures_;
};

}  // namespace gaia::analysis
