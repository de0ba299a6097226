#include "analysis/lowering/stream_order.h"

#include "trace/bytes.h"

namespace gaia::analysis {

void StreamOrder::create_context(const trace::ContextCreate& action) {
  if (action.alias_of != 0) {
    const ContextId green = context(action.alias_of);
    context_handles_[action.context] = green;
  } else if (action.kind != trace::ContextKind::primary ||
             !context_handles_.contains(action.context)) {
    context_handles_[action.context] = add_context(action.kind, action.device);
  }
}

ContextId StreamOrder::context(trace::Handle handle) {
  const auto [slot, is_new] = context_handles_.try_emplace(handle);
  if (is_new) slot->second = add_context(trace::ContextKind::primary, 0);
  return slot->second;
}

void StreamOrder::destroy_context(trace::Handle handle, const Origin& call) {
  wait_for_context(context(handle), call);
  context_handles_.erase(handle);
}

void StreamOrder::reset_primary_context(std::int32_t device, const Origin& call) {
  for (ContextId id{}; id < contexts_.next_id(); ++id) {
    if (contexts_[id].kind == trace::ContextKind::primary && contexts_[id].device == device) {
      wait_for_context(id, call);
    }
  }
}

void StreamOrder::create_stream(const trace::StreamCreate& action, ContextId owner,
                                const Origin& call) {
  stream_handles_[action.stream] =
      add_stream({.kind = action.non_blocking ? StreamKind::non_blocking : StreamKind::blocking,
                  .priority = action.priority,
                  .number = ++created_streams_,
                  .cupti_id = action.cupti_id,
                  .created = call},
                 owner);
}

StreamId StreamOrder::stream(trace::Handle handle, ContextId current, const Origin& call) {
  if (handle == trace::kLegacyStream) return contexts_[current].legacy;
  if (handle == trace::kPerThreadStream) {
    const auto [slot, is_new] = contexts_[current].per_thread.try_emplace(call.thread);
    if (is_new)
      slot->second =
          add_stream({.kind = StreamKind::per_thread, .number = number_of(call.thread)}, current);
    return slot->second;
  }
  const auto [slot, is_new] = stream_handles_.try_emplace(handle);
  if (is_new) {
    // Blocking is the guess that orders more, so no finding rests on it.
    slot->second =
        add_stream({.kind = StreamKind::blocking, .number = ++created_streams_}, current);
    process_.unmodelled.push_back(call);
  }
  return slot->second;
}

OpId StreamOrder::add_op(LaneId lane, const Op& op) {
  process_.ops.push_back(op);
  return process_.threads[op.origin.thread].last_op = process_.order.add(lane);
}

OpId StreamOrder::submit(StreamId stream, OpKind kind, TaskId task, const Origin& call) {
  StreamState& state = streams_[stream];
  Context& owner = contexts_[state.context];
  const OpId op = add_op(state.lane, {call, kind, stream, task});
  const auto follow = [&](OpId other, OpId& followed) {
    if (std::exchange(followed, other) != other) process_.order.add_edge(other, op);
  };

  follow(owner.barrier, state.barrier_followed);
  if (!std::exchange(state.maybe_busy, true)) owner.maybe_busy.push_back(stream);
  if (stream == owner.legacy) {
    for (const StreamId blocking : owner.ahead_of_legacy) {
      process_.order.add_edge(last_op(blocking), op);
      streams_[blocking].ahead_of_legacy = false;
    }
    owner.ahead_of_legacy.clear();
  } else if (process_.streams[stream].kind != StreamKind::non_blocking) {
    follow(last_op(owner.legacy), state.legacy_followed);
    if (!std::exchange(state.ahead_of_legacy, true)) owner.ahead_of_legacy.push_back(stream);
  }
  return op;
}

OpId StreamOrder::record_context(ContextId context, const Origin& call) {
  const OpId op =
      add_op(contexts_[context].lane, {call, OpKind::record, contexts_[context].legacy});
  for (const ContextId member : family_of(context)) {
    for (const StreamId stream : contexts_[member].maybe_busy) {
      process_.order.add_edge(last_op(stream), op);
    }
  }
  return op;
}

void StreamOrder::context_waits_for(ContextId context, OpId op, OpKind kind, const Origin& call) {
  for (const ContextId id : family_of(context)) {
    // A lane of its own: later work follows the event, not what an earlier record gathered.
    Context& member = contexts_[id];
    const OpId barrier = add_op(process_.order.add_lane(), {call, kind, member.legacy});
    process_.order.add_edge(op, barrier);
    process_.order.add_edge(std::exchange(member.barrier, barrier), barrier);
  }
}

void StreamOrder::wait_for_op(OpId op, const Origin& call) {
  while (op != kNoOp && process_.ops[op].origin.exit() > call.entry) {
    op = process_.order.previous_in_lane(op);
  }
  process_.order.complete(op, call.exit());
}

void StreamOrder::wait_for_stream(StreamId stream, const Origin& call) {
  wait_for_op(last_op(stream), call);
  const Context& owner = contexts_[streams_[stream].context];
  if (stream != owner.legacy) return;
  for (const StreamId other : owner.maybe_busy) {
    if (process_.streams[other].kind != StreamKind::non_blocking) wait_for_op(last_op(other), call);
  }
}

void StreamOrder::wait_for_context(ContextId context, const Origin& call) {
  for (const ContextId member : family_of(context)) {
    wait_for_op(process_.order.last_in(contexts_[member].lane), call);
    std::erase_if(contexts_[member].maybe_busy, [&](StreamId stream) {
      // Idle only by an earlier wait: another thread's, which began later, may return sooner.
      const bool idle = process_.order.completed_at(last_op(stream)) < call.entry;
      wait_for_op(last_op(stream), call);
      streams_[stream].maybe_busy = !idle;
      return idle;
    });
  }
}

ContextId StreamOrder::add_context(trace::ContextKind kind, std::int32_t device) {
  const auto id = contexts_.next_id();
  contexts_.push_back({.kind = kind, .device = device, .lane = process_.order.add_lane()});
  contexts_[id].legacy = add_stream({.kind = StreamKind::legacy}, id);
  return id;
}

StreamId StreamOrder::add_stream(Stream stream, ContextId owner) {
  if (streams_.next_id() > Op::kLastStream)
    throw trace::FormatError("a process has more streams than can be analysed");
  stream.device = contexts_[owner].device;
  process_.streams.push_back(stream);
  streams_.push_back({.context = owner, .lane = process_.order.add_lane()});
  return streams_.next_id() - 1;
}

std::vector<ContextId> StreamOrder::family_of(ContextId context) const {
  std::vector<ContextId> family{context};
  if (contexts_[context].kind != trace::ContextKind::primary) return family;
  for (ContextId id{}; id < contexts_.next_id(); ++id) {
    if (contexts_[id].kind == trace::ContextKind::green &&
        contexts_[id].device == contexts_[context].device) {
      family.push_back(id);
    }
  }
  return family;
}

}  // namespace gaia::analysis
