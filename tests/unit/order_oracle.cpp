#include "tests/unit/order_oracle.h"

#include <algorithm>
#include <stdexcept>

namespace gaia::test {
namespace {

using trace::Memory;

bool is_event_node(const trace::GraphNode& node) {
  return std::holds_alternative<trace::EventRecord>(node.action) ||
         std::holds_alternative<trace::EventWait>(node.action);
}

}  // namespace

OrderOracle::OrderOracle(const CallList& program) : launch_blocking_(program.launch_blocking) {
  for (const trace::Call& call : program.calls) {
    host_nodes_ = std::max(host_nodes_, call.header.exit() + 1);
  }
  successors_.resize(host_nodes_);
  for (Node moment = 1; moment < host_nodes_; ++moment) successors_[moment - 1].push_back(moment);

  for (const trace::Call& call : program.calls) {
    if (call.header.result != 0) continue;
    call_ = call.header;
    std::visit(
        [this](const auto& action) {
          if constexpr (requires { this->on(action); }) {
            this->on(action);
          } else {
            throw std::logic_error("the oracle has no rule for this action");
          }
        },
        call.action);
  }
  connect_values();
}

std::vector<bool> OrderOracle::reachable_from(Node start) const {
  std::vector<bool> reached(successors_.size());
  for (std::vector<Node> open{start}; !open.empty();) {
    const Node node = open.back();
    open.pop_back();
    for (const Node next : successors_[node]) {
      if (!reached[next]) open.push_back(next);
      reached[next] = true;
    }
  }
  return reached;
}

std::optional<std::uint64_t> OrderOracle::completed_at(Node operation) const {
  const std::vector<bool> reached = reachable_from(operation);
  for (Node moment = 0; moment < host_nodes_; ++moment) {
    if (reached[moment]) return moment;
  }
  return std::nullopt;
}

// Every other edge leads forwards in time.
bool OrderOracle::deadlocks() const {
  return std::ranges::any_of(value_waits_, [&](const auto& wait) -> bool {
    return reachable_from(wait.first)[wait.first];
  });
}

OrderOracle::Stream OrderOracle::stream(trace::Handle handle) const {
  const std::uint64_t context = contexts_.at(call_.context);
  if (handle == trace::kLegacyStream) return {.context = context, .legacy = true};
  if (handle == trace::kPerThreadStream) return {.context = context, .thread = call_.thread};
  return streams_.at(handle);
}

bool OrderOracle::captures(trace::Handle handle) const {
  return std::ranges::find(capturing_, stream(handle)) != capturing_.end();
}

OrderOracle::Node OrderOracle::add_node() {
  const Node node = successors_.size();
  successors_.emplace_back();
  successors_[call_.entry].push_back(node);
  return node;
}

OrderOracle::Node OrderOracle::enqueue(trace::Handle handle) {
  const Stream target = stream(handle);
  const Node node = add_node();
  for (const Submission& earlier : submissions_) {
    const Stream& other = earlier.stream;
    const bool barrier = other.context == target.context && other.blocking && target.blocking &&
                         (other.legacy || target.legacy);
    if (other == target || barrier) successors_[earlier.node].push_back(node);
  }
  submissions_.push_back({node, target, call_.exit()});
  return node;
}

OrderOracle::Node OrderOracle::submit(trace::Handle handle) {
  return operations_[{call_.entry, 0}] = enqueue(handle);
}

void OrderOracle::follow_event(trace::Handle event, Node waiter) {
  if (latest_records_.contains(event)) successors_[latest_records_[event]].push_back(waiter);
}

void OrderOracle::host_waits_for(Node operation) { successors_[operation].push_back(call_.exit()); }

// A call that had not yet returned may have reached the driver after the wait did.
void OrderOracle::host_waits_for_streams(auto&& is_covered) {
  for (const Submission& earlier : submissions_) {
    if (earlier.returned < call_.entry && is_covered(earlier.stream)) host_waits_for(earlier.node);
  }
}

void OrderOracle::on(const trace::ContextCreate& create) {
  contexts_[create.context] = call_.entry;
}

void OrderOracle::on(const trace::StreamCreate& create) {
  streams_[create.stream] = {.context = contexts_.at(call_.context),
                             .created = call_.entry,
                             .blocking = !create.non_blocking};
}

void OrderOracle::on(const trace::EventCreate& create) { latest_records_.erase(create.event); }

void OrderOracle::on(const trace::Launch& launch) {
  if (captures(launch.stream)) return;
  const Node node = submit(launch.stream);
  if (launch_blocking_) host_waits_for(node);
}

void OrderOracle::on(const trace::Copy& copy) {
  if (captures(copy.stream)) return;
  const Node node = submit(copy.stream);
  const bool within_device = copy.to_memory == Memory::device && copy.from_memory == Memory::device;
  const bool within_host = on_host(copy.to_memory) && on_host(copy.from_memory);
  if (copy.async ? copy.to_memory == Memory::pageable || within_host : !within_device) {
    host_waits_for(node);
  }
}

void OrderOracle::on(const trace::Fill& fill) {
  if (captures(fill.stream)) return;
  const Node node = submit(fill.stream);
  if (!fill.async && fill.memory == Memory::pinned) host_waits_for(node);
}

void OrderOracle::on(const trace::HostFunction& function) {
  host_functions_[function.token] = submit(function.stream);
}

void OrderOracle::on(const trace::HostFunctionRan& ran) {
  host_waits_for(host_functions_.at(ran.token));
}

void OrderOracle::on(const trace::EventRecord& record) {
  if (captures(record.stream)) {
    captured_events_.insert(record.event);
  } else {
    latest_records_[record.event] = submit(record.stream);
  }
}

void OrderOracle::on(const trace::EventWait& wait) {
  if (captured_events_.contains(wait.event)) capturing_.push_back(stream(wait.stream));
  if (!captures(wait.stream)) follow_event(wait.event, submit(wait.stream));
}

void OrderOracle::on(const trace::Synchronize& sync) {
  if (sync.kind == trace::ObjectKind::event) {
    follow_event(sync.handle, call_.exit());
  } else if (sync.kind == trace::ObjectKind::stream) {
    const Stream target = stream(sync.handle);
    host_waits_for_streams([&](const Stream& other) {
      return other == target ||
             (target.legacy && other.blocking && other.context == target.context);
    });
  } else {
    host_waits_for_streams(
        [&](const Stream& other) { return other.context == contexts_.at(sync.handle); });
  }
}

void OrderOracle::on(const trace::Allocate& allocation) {
  if (allocation.stream != 0) submit(allocation.stream);
}

void OrderOracle::on(const trace::Free& release) {
  if (release.stream != 0) {
    submit(release.stream);
  } else {
    on(trace::Synchronize{trace::ObjectKind::context, call_.context});
  }
}

void OrderOracle::on(const trace::ValueWrite& write) {
  writes_.emplace_back(submit(write.stream), write);
}

void OrderOracle::on(const trace::ValueWait& wait) {
  value_waits_.emplace_back(submit(wait.stream), wait);
}

void OrderOracle::connect_values() {
  for (const auto& [waiter, wait] : value_waits_) {
    for (const auto& [writer, write] : writes_) {
      const bool satisfies = wait.comparison == trace::Comparison::equal
                                 ? write.value == wait.value
                                 : write.value >= wait.value;
      if (write.address != wait.address || !satisfies) continue;
      successors_[writer].push_back(waiter);
      break;
    }
  }
}

void OrderOracle::on(const trace::CaptureBegin& begin) {
  capturing_.push_back(stream(begin.stream));
}

void OrderOracle::on(const trace::CaptureEnd& /*end*/) {
  capturing_.clear();
  captured_events_.clear();
}

void OrderOracle::on(const trace::GraphInstantiate& graph) {
  executables_[graph.executable] = {.nodes = graph.nodes};
}

void OrderOracle::on(const trace::GraphLaunch& launch) {
  Executable& graph = executables_.at(launch.executable);
  const bool is_one_operation = std::ranges::none_of(graph.nodes, is_event_node);
  const Node begin = is_one_operation ? submit(launch.stream) : enqueue(launch.stream);
  const Node end = is_one_operation ? begin : run_nodes(graph.nodes, begin, launch.stream);
  for (const Node earlier : graph.launches) successors_[earlier].push_back(begin);
  graph.launches.push_back(end);
  if (launch_blocking_) host_waits_for(end);
}

OrderOracle::Node OrderOracle::run_nodes(const std::vector<trace::GraphNode>& nodes, Node begin,
                                         trace::Handle handle) {
  const Node end = enqueue(handle);
  std::vector<Node> added;
  for (const trace::GraphNode& described : nodes) {
    const Node node = added.emplace_back(add_node());
    operations_[{call_.entry, added.size()}] = node;
    successors_[begin].push_back(node);
    successors_[node].push_back(end);
    for (const std::uint32_t earlier : described.after) {
      successors_[added.at(earlier)].push_back(node);
    }
    if (const auto* record = std::get_if<trace::EventRecord>(&described.action)) {
      latest_records_[record->event] = node;
    } else if (const auto* wait = std::get_if<trace::EventWait>(&described.action)) {
      follow_event(wait->event, node);
    }
  }
  return end;
}

}  // namespace gaia::test
