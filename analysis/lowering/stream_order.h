// CUDA's rules for streams and contexts, lowered onto the order:
//
// - each action on the legacy stream is a two-way barrier with its context's blocking streams;
// - per-thread default streams are blocking streams, one for each thread and context;
// - a wait for the legacy stream covers the blocking streams, but a wait for a blocking stream
//   covers only what that stream already follows;
// - a host wait covers only calls that had returned when it began.
#pragma once

#include <cstdint>
#include <map>
#include <unordered_map>
#include <vector>

#include "analysis/model/model.h"

namespace gaia::analysis {

class StreamOrder {
 public:
  explicit StreamOrder(Process& process) : process_(process) {}

  void create_context(const trace::ContextCreate& action);
  ContextId context(trace::Handle handle);
  void destroy_context(trace::Handle handle, const Origin& call);
  void reset_primary_context(std::int32_t device, const Origin& call);

  void create_stream(const trace::StreamCreate& action, ContextId owner, const Origin& call);
  // A stream whose creation was not seen has unknown flags, and counts as an unmodelled call.
  StreamId stream(trace::Handle handle, ContextId current, const Origin& call);
  [[nodiscard]] LaneId lane(StreamId stream) const { return streams_[stream].lane; }

  OpId submit(StreamId stream, OpKind kind, TaskId task, const Origin& call);
  // For an operation outside the streams' own lanes.
  OpId add_op(LaneId lane, const Op& op);
  OpId record_context(ContextId context, const Origin& call);
  void context_waits_for(ContextId context, OpId op, OpKind kind, const Origin& call);

  void wait_for_stream(StreamId stream, const Origin& call);
  void wait_for_context(ContextId context, const Origin& call);
  void wait_for_op(OpId op, const Origin& call);

 private:
  struct Context {
    trace::ContextKind kind{};
    std::int32_t device = 0;
    StreamId legacy{};
    std::map<ThreadId, StreamId> per_thread;
    std::vector<StreamId> ahead_of_legacy;  // blocking streams used since legacy's last action
    std::vector<StreamId> maybe_busy;
    LaneId lane{};         // for actions on the whole context
    OpId barrier = kNoOp;  // that all its later work follows
  };
  struct StreamState {
    ContextId context{};
    LaneId lane{};
    OpId legacy_followed = kNoOp;
    OpId barrier_followed = kNoOp;
    bool ahead_of_legacy = false;
    bool maybe_busy = false;
  };

  ContextId add_context(trace::ContextKind kind, std::int32_t device);
  StreamId add_stream(Stream stream, ContextId owner);
  // With a primary context come the green contexts of its device.
  [[nodiscard]] std::vector<ContextId> family_of(ContextId context) const;
  [[nodiscard]] OpId last_op(StreamId stream) const { return process_.order.last_in(lane(stream)); }

  Process& process_;
  Table<ContextId, Context> contexts_;
  Table<StreamId, StreamState> streams_;
  std::map<trace::Handle, ContextId> context_handles_;
  std::unordered_map<trace::Handle, StreamId> stream_handles_;
  std::uint32_t created_streams_ = 0;
};

}  // namespace gaia::analysis
