// A run as the checks see it: operations on streams, their order, and what the host did meanwhile.
#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analysis/model/big_vector.h"
#include "analysis/model/order.h"
#include "analysis/model/sorting.h"
#include "analysis/model/symbols.h"
#include "trace/records.h"

namespace gaia::analysis {

// The call from which something came. Every operation holds one, so it is packed.
struct Origin {
  static constexpr Sequence kLongestSpan = std::numeric_limits<std::uint32_t>::max();

  Sequence entry = 0;
  std::int64_t time_ns = 0;
  std::uint64_t thread_cpu_ns = 0;  // all that its thread had spent outside CUDA by then
  std::uint32_t span = 0;
  ThreadId thread{};
  trace::StackId stack{};
  trace::TextId api{};

  [[nodiscard]] Sequence exit() const { return entry + span; }
};

inline double microseconds_between(const Origin& earlier, const Origin& later) {
  return (static_cast<double>(later.time_ns) - static_cast<double>(earlier.time_ns)) / 1000;
}

enum class TaskKind : std::uint8_t { none, kernel, copy, fill, host_function, graph, other };

// What a piece of work does. Equal tasks share an id, and the first is `kNoWork`.
struct Task {
  TaskKind kind{};
  trace::TextId kernel{};
  trace::Dimensions grid{};
  std::uint64_t bytes = 0;
  trace::Memory to_memory{};
  trace::Memory from_memory{};
  std::uint64_t persisting_bytes = 0;
  // A kernel's pointers into known allocations; a copy's destination and source; a fill's target.
  std::vector<trace::Address> buffers;
  bool maps_host_memory = false;  // a kernel that is handed pinned memory
  bool shares_memory = false;  // a kernel that is handed memory which the host can touch directly
  std::vector<TaskId> nodes;   // of a graph

  auto operator<=>(const Task&) const = default;

  [[nodiscard]] bool is_upload() const {
    return kind == TaskKind::copy && on_host(from_memory) && !on_host(to_memory);
  }
  [[nodiscard]] bool is_download() const {
    return kind == TaskKind::copy && !on_host(from_memory) && on_host(to_memory);
  }
  [[nodiscard]] double blocks() const { return 1.0 * grid[0] * grid[1] * grid[2]; }
};

enum class OpKind : std::uint8_t {
  work,
  record,
  step,        // a wait or some other action that takes no time
  blind_wait,  // waits for something that the trace does not show
};

struct Op {
  static constexpr StreamId kLastStream{(1U << 24) - 1};

  Op(const Origin& call, OpKind its_kind, StreamId on, TaskId its_task = kNoWork)
      : origin(call), task(its_task), stream(on), kind(its_kind) {}

  Origin origin;
  TaskId task;
  StreamId stream : 24;
  OpKind kind : 7;
  bool in_graph : 1 = false;  // one node of a graph that holds event nodes
};

static_assert(sizeof(Op) == 48);

enum class StreamKind : std::uint8_t { legacy, per_thread, blocking, non_blocking };

struct Stream {
  StreamKind kind{};
  std::int32_t device = 0;
  std::int32_t priority = 0;
  std::uint32_t number = 0;  // counts created streams from 1, or the thread of a per-thread one
  std::uint32_t cupti_id = 0;
  std::optional<Origin> created;
};

// A pair of event records whose distance the program asked for.
struct Elapsed {
  OpId start = kNoOp;
  OpId stop = kNoOp;
  float milliseconds = 0;
  trace::StackId query_stack{};
  std::int64_t query_time_ns = 0;
};

// A record of an event that can be timed, which the next replaced before its time was asked for.
struct ReplacedRecord {
  OpId unread = kNoOp;
  OpId next = kNoOp;
};

// A query of two records' distance that failed.
struct FailedQuery {
  Origin origin;
  OpId start = kNoOp;
  OpId stop = kNoOp;
  std::uint32_t result = 0;
};

struct DeviceSpan {
  OpId op = kNoOp;
  trace::TextId kernel{};
  std::int64_t start_ns = 0;
  std::int64_t end_ns = 0;
};

struct ClockRead {
  Origin origin;
  std::int64_t reading_ns = 0;  // what the program was told; 0 where the trace lacks that
  trace::Clock clock{};
};

// An NVTX range, or the span in which the program's own profiler collected.
struct Range {
  trace::TextId name{};
  Origin begin;
  Origin end;
};

struct FailedCall {
  Origin origin;
  std::uint32_t result = 0;
  bool is_launch = false;
  trace::TextId kernel{};
};

struct Capture {
  Origin begin;
  Origin end;
  std::vector<std::pair<Origin, TaskId>> work;
};

struct GraphLaunch {
  OpId first = kNoOp;  // its operations: one, unless it holds event nodes
  OpId last = kNoOp;
  std::uint32_t cupti_id = 0;
  std::optional<std::size_t> capture;  // that made the graph
};

// A call that returned only once some work was complete.
struct HostWait {
  Sequence exit = 0;
  std::int64_t end_ns = 0;
};

// A long call that submitted work or waited for it: the device held the host up.
struct Stall {
  static constexpr std::uint64_t kShortestNs = 20'000;

  Sequence entry = 0;
  std::int64_t time_ns = 0;
  std::uint64_t duration_ns = 0;
};

struct Allocation : trace::Allocate {
  Sequence made = 0;
  Sequence freed = kNever;
};

// A call that the shim made to force synchronization.
struct FenceCall {
  Sequence entry = 0;
  std::uint64_t duration_ns = 0;
};

struct Thread {
  std::optional<Origin> spawned;
  bool is_main = false;
  OpId last_op = kNoOp;
  OpId awaited_mark = kNoOp;  // the last event record of another thread's that it has waited for
};

struct Process {
  trace::ProcessBegin identity;
  std::vector<trace::Notice> notices;
  std::vector<trace::Device> devices;
  Table<ThreadId, Thread> threads;

  Table<OpId, Op, BigVector<Op>> ops;  // in order of submission
  NearSearch op_search;
  // Equal for launches with equal parameters besides their pointers; 0 for other operations.
  Table<OpId, std::uint32_t, BigVector<std::uint32_t>> arguments;
  std::vector<Allocation> allocations;
  Table<TaskId, Task> tasks{Task{}};
  Table<TaskId, bool> shares_buffer;  // with a copy, or with a kernel of another name
  Table<StreamId, Stream> streams;
  std::map<std::pair<trace::TextId, trace::Dimensions>, OpId> first_launches;
  Order order;
  bool has_blind_waits = false;

  BigVector<HostWait> host_waits;  // in order of exit
  BigVector<Stall> stalls;
  BigVector<Elapsed> elapsed;
  BigVector<OpId> timing_records;  // of events that can be timed
  BigVector<ReplacedRecord> replaced_records;
  std::vector<FailedQuery> failed_queries;
  std::vector<OpId> host_writes;  // of a value, by a stream, to pinned memory
  BigVector<ClockRead> clock_reads;
  std::vector<trace::EarlyRead> early_reads;
  std::vector<trace::Figure> figures;
  std::vector<trace::Figure> byte_rates;
  BigVector<Range> ranges;
  std::vector<Range> profiles;
  std::vector<Capture> captures;
  BigVector<GraphLaunch> graph_launches;
  std::vector<Origin> cache_policies;  // calls that made a stream's accesses persist
  std::vector<Origin> cache_resets;
  std::vector<FailedCall> failures;
  std::vector<Origin> unmodelled;

  // Of the runs that `verify` and `gate` make.
  std::vector<FenceCall> fences;
  std::vector<std::pair<Origin, trace::GateMark::Role>> gate_marks;
  std::vector<trace::Payload> payloads;  // in order of submission
  std::vector<trace::Stirred> stirred;

  BigVector<DeviceSpan> spans;             // sorted by operation
  Table<OpId, std::uint32_t> first_spans;  // and one more; empty without spans
  std::size_t device_kernels = 0;
  std::vector<trace::Activity> unmatched_kernels;
  std::vector<trace::Activity> unmatched_copies;

  [[nodiscard]] const Task& task_of(OpId op) const { return tasks[ops[op].task]; }

  // The operation's task, or those of its nodes if it is a graph.
  [[nodiscard]] std::span<const TaskId> leaves_of(OpId op) const {
    if (task_of(op).kind == TaskKind::graph) return task_of(op).nodes;
    return {&ops[op].task, ops[op].kind == OpKind::work ? 1U : 0U};
  }
  [[nodiscard]] bool does_work(OpId op) const { return !leaves_of(op).empty(); }
  [[nodiscard]] bool runs_kernel(OpId op) const {
    return std::ranges::any_of(leaves_of(op),
                               [&](TaskId leaf) { return tasks[leaf].kind == TaskKind::kernel; });
  }

  [[nodiscard]] bool uses_device(OpId op) const {
    return std::ranges::any_of(
        leaves_of(op), [&](TaskId leaf) { return tasks[leaf].kind != TaskKind::host_function; });
  }
  // Whether one of its kernels had been launched before, at the same size.
  [[nodiscard]] bool ran_before(OpId op) const {
    return std::ranges::any_of(leaves_of(op), [&](TaskId leaf) {
      const auto first = first_launches.find({tasks[leaf].kernel, tasks[leaf].grid});
      return first != first_launches.end() && first->second < op;
    });
  }

  [[nodiscard]] const GraphLaunch* graph_launch_of(OpId op) const {
    const auto launch = std::ranges::lower_bound(graph_launches, op, {}, &GraphLaunch::last);
    return launch != graph_launches.end() && launch->first <= op ? &*launch : nullptr;
  }

  // The last work submitted before this sequence number, or kNoOp.
  [[nodiscard]] OpId work_before(Sequence sequence) const {
    OpId op = first_op_from(sequence) - 1;
    while (op != kNoOp && !does_work(op)) --op;
    return op;
  }

  // The first operation submitted at or after this sequence number.
  [[nodiscard]] OpId first_op_from(Sequence sequence) const {
    return static_cast<OpId>(
        op_search.lower_bound(ops, sequence, [](const Op& op) { return op.origin.entry; }));
  }

  [[nodiscard]] std::span<const DeviceSpan> spans_of(OpId op) const {
    if (spans.empty()) return {};
    return {spans.begin() + first_spans[op], spans.begin() + first_spans[op + 1]};
  }

  [[nodiscard]] const trace::Notice* notice(trace::NoticeKind kind) const {
    const auto found = std::ranges::find(notices, kind, &trace::Notice::kind);
    return found == notices.end() ? nullptr : &*found;
  }
};

struct Run {
  trace::RunBegin header;
  std::optional<trace::RunEnd> ending;
  std::vector<trace::Notice> notices;
  std::vector<trace::Attachment> attachments;
  std::vector<trace::Difference> differences;
  std::vector<Process> processes;

  [[nodiscard]] bool succeeded() const {
    return ending && ending->ending == trace::Ending::exited && ending->code == 0;
  }
  // Null where the run was not given it.
  [[nodiscard]] const std::string* option(std::string_view key) const {
    return trace::find_property(header.options, key);
  }
  [[nodiscard]] const std::string* attachment(std::string_view name) const {
    const auto found = std::ranges::find(attachments, name, &trace::Attachment::name);
    return found == attachments.end() ? nullptr : &found->content;
  }
};

struct Model {
  Symbols symbols;
  std::deque<Run> runs;  // adding one leaves the others in place

  // The first with that role, or null.
  [[nodiscard]] const Run* run(std::string_view role) const {
    const auto found =
        std::ranges::find_if(runs, [&](const Run& each) { return each.header.role == role; });
    return found == runs.end() ? nullptr : &*found;
  }
};

}  // namespace gaia::analysis
