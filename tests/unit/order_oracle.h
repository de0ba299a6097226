// CUDA's ordering rules as an explicit graph, to compare the analysis with.
//
// It shares no code with the analysis and takes no short cuts: a node for every host sequence
// number and every device operation, an edge for every pair that a rule orders, and a plain search.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "trace/records.h"

namespace gaia::test {

struct CallList {
  bool launch_blocking = false;
  std::vector<trace::Call> calls;
};

class OrderOracle {
 public:
  using Node = std::size_t;
  // The entry of an operation's call, and 0 or else its node's number in a graph, from 1.
  using Name = std::pair<std::uint64_t, std::size_t>;

  explicit OrderOracle(const CallList& program);

  [[nodiscard]] const std::map<Name, Node>& operations() const { return operations_; }
  // For each node, whether a path of at least one edge leads there.
  [[nodiscard]] std::vector<bool> reachable_from(Node start) const;
  // The first sequence number at which the host knows the operation complete.
  [[nodiscard]] std::optional<std::uint64_t> completed_at(Node operation) const;
  [[nodiscard]] bool deadlocks() const;

 private:
  // Contexts and streams are named by the call that created them, since handles are reused.
  struct Stream {
    std::uint64_t context = 0;
    std::uint64_t created = 0;
    std::uint32_t thread = 0;  // of a per-thread stream
    bool legacy = false;
    bool blocking = true;
    bool operator==(const Stream&) const = default;
  };
  struct Submission {
    Node node = 0;
    Stream stream;
    std::uint64_t returned = 0;
  };
  struct Executable {
    std::vector<trace::GraphNode> nodes;
    std::vector<Node> launches;
  };

  void on(const trace::ContextCreate& create);
  void on(const trace::StreamCreate& create);
  void on(const trace::EventCreate& create);
  void on(const trace::Launch& launch);
  void on(const trace::Copy& copy);
  void on(const trace::Fill& fill);
  void on(const trace::HostFunction& function);
  void on(const trace::HostFunctionRan& ran);
  void on(const trace::EventRecord& record);
  void on(const trace::EventWait& wait);
  void on(const trace::Synchronize& sync);
  void on(const trace::Allocate& allocation);
  void on(const trace::Free& release);
  void on(const trace::ValueWrite& write);
  void on(const trace::ValueWait& wait);
  void on(const trace::CaptureBegin& begin);
  void on(const trace::CaptureEnd& end);
  void on(const trace::GraphInstantiate& graph);
  void on(const trace::GraphLaunch& launch);
  void on(const trace::Destroy& /*orders nothing*/) {}

  [[nodiscard]] Stream stream(trace::Handle handle) const;
  [[nodiscard]] bool captures(trace::Handle handle) const;
  Node add_node();
  Node enqueue(trace::Handle handle);
  Node submit(trace::Handle handle);
  void follow_event(trace::Handle event, Node waiter);
  Node run_nodes(const std::vector<trace::GraphNode>& nodes, Node begin, trace::Handle handle);
  void host_waits_for(Node operation);
  void host_waits_for_streams(auto&& is_covered);
  void connect_values();

  bool launch_blocking_;
  std::size_t host_nodes_ = 0;  // the first nodes: node i is sequence number i
  std::vector<std::vector<Node>> successors_;
  std::map<Name, Node> operations_;

  trace::CallHeader call_;
  std::vector<Submission> submissions_;
  std::map<trace::Handle, std::uint64_t> contexts_;
  std::map<trace::Handle, Stream> streams_;
  std::map<trace::Handle, Node> latest_records_;
  std::map<trace::Handle, Executable> executables_;
  std::map<std::uint64_t, Node> host_functions_;
  std::vector<Stream> capturing_;  // one capture at a time
  std::set<trace::Handle> captured_events_;
  std::vector<std::pair<Node, trace::ValueWrite>> writes_;
  std::vector<std::pair<Node, trace::ValueWait>> value_waits_;
};

}  // namespace gaia::test
