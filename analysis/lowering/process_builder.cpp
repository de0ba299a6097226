#include "analysis/lowering/process_builder.h"

#include "analysis/lowering/activity_match.h"
#include "analysis/model/sorting.h"
#include "trace/bytes.h"

namespace gaia::analysis {
namespace {

using trace::Memory;

constexpr std::uint32_t kEventDisableTiming = 2;

// Measured on the GPU (bench/host_waits.cu). A copy between devices returns at once even in its
// blocking form, and an asynchronous one waits where the driver must itself write host memory.
bool host_waits_for(const trace::Copy& copy) {
  if (!copy.async) return copy.to_memory != Memory::device || copy.from_memory != Memory::device;
  return copy.to_memory == Memory::pageable ||
         (on_host(copy.to_memory) && on_host(copy.from_memory));
}

}  // namespace

void ProcessBuilder::add(const trace::Call& call) {
  if (call.header.entry < std::exchange(last_entry_, call.header.entry)) {
    throw trace::FormatError("it is damaged: calls are out of order");
  }
  call_ = host_.see_call(call.header);
  call_end_ns_ = static_cast<std::int64_t>(static_cast<std::uint64_t>(call.header.time_ns) +
                                           call.header.duration_ns);
  call_duration_ns_ = call.header.duration_ns;
  context_handle_ = call.header.context;
  if (!std::holds_alternative<trace::ClockRead>(call.action)) {
    const auto* const sync = std::get_if<trace::Synchronize>(&call.action);
    call_ = polling_.see_call(call_, sync != nullptr && sync->at_first_try);
  }
  if (call.header.result != 0) return on_failure(call);
  const auto device_dealings = [this] { return process_.ops.size() + process_.host_waits.size(); };
  const std::size_t dealings = device_dealings();
  std::visit(
      [this](const auto& action) {
        if constexpr (requires { host_.on(action, call_); }) {
          host_.on(action, call_);
        } else {
          on(action);
        }
      },
      call.action);
  if (call_duration_ns_ >= Stall::kShortestNs && device_dealings() > dealings)
    process_.stalls.push_back({call_.entry, call_.time_ns, call_duration_ns_});
}

void ProcessBuilder::add(const trace::Notice& notice) {
  if (notice.kind == trace::NoticeKind::launch_blocking) launches_block_ = true;
  process_.notices.push_back(notice);
}

void ProcessBuilder::finish() {
  process_.order.solve([this](Sequence sequence) { return process_.first_op_from(sequence); });
  keep_sorted(process_.host_waits, &HostWait::exit);
  keep_sorted(process_.stalls, &Stall::entry);
  keep_sorted(process_.early_reads, &trace::EarlyRead::time_ns);
  fill_arguments_until(process_.ops.next_id());
  process_.shares_buffer = tasks_.find_sharing();
  std::ranges::stable_sort(process_.payloads, {}, &trace::Payload::serial);
  Table<TaskId, bool> seen(process_.tasks.size());
  for (OpId op{}; op < process_.ops.next_id(); ++op) {
    if (process_.ops[op].kind == OpKind::blind_wait) process_.has_blind_waits = true;
    if (seen[process_.ops[op].task]) continue;
    seen[process_.ops[op].task] = true;
    for (const TaskId leaf : process_.leaves_of(op)) {
      const Task& task = process_.tasks[leaf];
      if (task.kind == TaskKind::kernel)
        process_.first_launches.try_emplace({task.kernel, task.grid}, op);
    }
  }
  match_activities(std::move(activities_), process_);
}

void ProcessBuilder::on_failure(const trace::Call& call) {
  if (const auto* end = std::get_if<trace::CaptureEnd>(&call.action)) on(*end);
  if (const auto* const query = std::get_if<trace::ElapsedTime>(&call.action)) {
    const OpId start = events_[query->start].record;
    const OpId stop = events_[query->stop].record;
    if (start < stop && stop != kNoOp)
      process_.failed_queries.push_back({call_, start, stop, call.header.result});
  }
  const auto* const launch = std::get_if<trace::Launch>(&call.action);
  process_.failures.push_back(
      {call_, call.header.result,
       launch != nullptr || std::holds_alternative<trace::GraphLaunch>(call.action),
       launch != nullptr ? launch->kernel : trace::TextId::none});
}

void ProcessBuilder::wait_through(OpId op) {
  process_.order.complete(op, call_.exit());
  note_host_wait();
}

void ProcessBuilder::note_awaited(OpId record) {
  if (record != kNoOp && process_.ops[record].origin.thread != call_.thread)
    process_.threads[call_.thread].awaited_mark = record;
}

OpId ProcessBuilder::submit(trace::Handle handle, OpKind kind, TaskId task) {
  const StreamId target = stream(handle);
  const auto capture = capturing_.find(target);
  if (capture == capturing_.end()) return streams_.submit(target, kind, task, call_);
  if (kind == OpKind::work) process_.captures[capture->second].work.emplace_back(call_, task);
  return kNoOp;
}

void ProcessBuilder::on(const trace::Launch& launch) {
  for (const trace::Handle handle : launch.early_events) {
    on(trace::EventRecord{launch.stream, handle});
    events_[handle].fires_early = true;
  }
  TaskId task = kNoWork;
  if (const auto policy = persisting_.find(stream(launch.stream)); policy != persisting_.end()) {
    trace::Launch with_policy = launch;
    with_policy.persisting_bytes = std::max(launch.persisting_bytes, policy->second);
    task = tasks_.of(with_policy);
  } else {
    task = tasks_.of(launch);
  }
  const OpId op = submit(launch.stream, OpKind::work, task);
  if (op != kNoOp) {
    fill_arguments_until(op);
    process_.arguments.push_back(
        static_cast<std::uint32_t>(launch.arguments ^ launch.arguments >> 32));
  }
  if (launches_block_) wait_through(op);
}

void ProcessBuilder::fill_arguments_until(OpId op) {
  while (process_.arguments.next_id() < op) process_.arguments.push_back(0);
}

void ProcessBuilder::on(const trace::Copy& copy) {
  if (copy.bytes == 0) return;
  const OpId op = submit(copy.stream, OpKind::work, tasks_.of(copy));
  if (op != kNoOp) values_.overwrite(copy.to, copy.bytes);
  if (host_waits_for(copy)) wait_through(op);
}

void ProcessBuilder::on(const trace::Fill& fill) {
  if (fill.bytes == 0) return;
  const OpId op = submit(fill.stream, OpKind::work, tasks_.of(fill));
  if (op != kNoOp) values_.overwrite(fill.to, fill.bytes);
  if (!fill.async && fill.memory != Memory::device) wait_through(op);
}

void ProcessBuilder::on(const trace::HostFunction& function) {
  const OpId op = submit(function.stream, OpKind::work, tasks_.of(function));
  if (op != kNoOp) host_functions_[function.token] = op;
}

void ProcessBuilder::on(const trace::HostFunctionRan& ran) {
  if (const auto function = host_functions_.extract(ran.token)) wait_through(function.mapped());
}

void ProcessBuilder::on(const trace::EventCreate& create) {
  events_[create.event] = {.can_time = (create.flags & kEventDisableTiming) == 0,
                           .shared = create.shared};
}

void ProcessBuilder::on(const trace::EventRecord& record) {
  Event& event = events_[record.event];
  if (const OpId op = submit(record.stream, OpKind::record); op != kNoOp) {
    if (event.can_time && event.record != kNoOp && !event.is_read)
      process_.replaced_records.push_back({event.record, op});
    event.recorded_by(op);
    if (event.can_time) process_.timing_records.push_back(op);
  } else if (!record.external) {
    event.capture = capturing_.at(stream(record.stream));
  }
}

void ProcessBuilder::on(const trace::EventWait& wait) {
  const Event& event = events_[wait.event];
  // A wait for a captured record draws the stream into that capture.
  if (event.capture && !wait.external && process_.captures[*event.capture].end.entry == 0) {
    capturing_.try_emplace(stream(wait.stream), *event.capture);
  }
  const OpId op = submit(wait.stream, event.wait_kind());
  if (op != kNoOp) process_.order.add_edge(event.record, op);
  note_awaited(event.record);
}

void ProcessBuilder::on(const trace::ElapsedTime& query) {
  const OpId start = events_[query.start].record;
  const OpId stop = events_[query.stop].record;
  if (start == kNoOp || stop == kNoOp) return process_.unmodelled.push_back(call_);
  events_[query.start].is_read = events_[query.stop].is_read = true;
  // The call succeeds only once both are complete.
  note_host_wait();
  streams_.wait_for_op(start, call_);
  streams_.wait_for_op(stop, call_);
  process_.elapsed.push_back({start, stop, query.milliseconds, call_.stack, call_.time_ns});
}

void ProcessBuilder::on(const trace::ContextRecord& record) {
  events_[record.event].recorded_by(
      streams_.record_context(streams_.context(record.context), call_));
}

void ProcessBuilder::on(const trace::ContextWait& wait) {
  const Event& event = events_[wait.event];
  streams_.context_waits_for(streams_.context(wait.context), event.record, event.wait_kind(),
                             call_);
}

void ProcessBuilder::on(const trace::Destroy& destroy) {
  switch (destroy.kind) {
    case trace::ObjectKind::stream:  // joins nothing; the handle is rebound when it is reused
      break;
    case trace::ObjectKind::event:
      events_.erase(destroy.handle);
      break;
    case trace::ObjectKind::context:
      streams_.destroy_context(destroy.handle, call_);
      break;
    case trace::ObjectKind::primary_context:
      streams_.reset_primary_context(static_cast<std::int32_t>(destroy.handle), call_);
      break;
    case trace::ObjectKind::executable:
      graphs_.destroy(destroy.handle);
      break;
  }
}

void ProcessBuilder::on(const trace::Synchronize& sync) {
  note_host_wait();
  if (sync.kind == trace::ObjectKind::stream) {
    streams_.wait_for_stream(stream(sync.handle), call_);
  } else if (sync.kind == trace::ObjectKind::event) {
    streams_.wait_for_op(events_[sync.handle].record, call_);
    note_awaited(events_[sync.handle].record);
  } else {
    streams_.wait_for_context(streams_.context(sync.handle), call_);
  }
}

void ProcessBuilder::on(const trace::Allocate& allocation) {
  tasks_.allocate(allocation);
  allocation_numbers_[allocation.address] = process_.allocations.size();
  process_.allocations.push_back({allocation, call_.entry});
  if (allocation.stream != 0) submit(allocation.stream, OpKind::step);
}

void ProcessBuilder::on(const trace::Free& release) {
  if (const auto number = allocation_numbers_.extract(release.address))
    process_.allocations[number.mapped()].freed = call_.entry;
  const bool stream_ordered = tasks_.release(release.address);
  if (release.stream != 0) submit(release.stream, OpKind::step);
  if (release.waits && release.address != 0 && !stream_ordered) {
    note_host_wait();
    streams_.wait_for_context(context(), call_);
  }
}

void ProcessBuilder::on(const trace::ValueWrite& write) {
  const OpId op = submit(write.stream, OpKind::step);
  if (op == kNoOp) return;
  values_.write(op, write);
  const trace::Allocate* const allocation = tasks_.allocation_at(write.address);
  if (allocation != nullptr && on_host(allocation->memory)) process_.host_writes.push_back(op);
}

void ProcessBuilder::on(const trace::ValueWait& wait) {
  if (const OpId op = submit(wait.stream, OpKind::blind_wait); op != kNoOp) values_.wait(op, wait);
}

void ProcessBuilder::on(const trace::CaptureBegin& begin) {
  capturing_[stream(begin.stream)] = process_.captures.size();
  process_.captures.push_back({.begin = call_});
}

void ProcessBuilder::on(const trace::CaptureEnd& end) {
  const auto found = capturing_.find(stream(end.stream));
  if (found == capturing_.end()) return;
  const std::size_t capture = found->second;
  process_.captures[capture].end = call_;
  graphs_.captured(end.graph, capture);
  std::erase_if(capturing_, [&](const auto& entry) { return entry.second == capture; });
}

void ProcessBuilder::on(const trace::GraphLaunch& launch) {
  const StreamId target = stream(launch.stream);
  if (capturing_.contains(target)) return;
  graphs_.launch(launch.executable, target, call_);
  if (launches_block_) wait_through(process_.order.last_in(streams_.lane(target)));
}

void ProcessBuilder::on(const trace::CachePolicy& policy) {
  if (policy.persisting_bytes == 0) {
    persisting_.erase(stream(policy.stream));
  } else {
    persisting_[stream(policy.stream)] = policy.persisting_bytes;
    process_.cache_policies.push_back(call_);
  }
}

}  // namespace gaia::analysis
