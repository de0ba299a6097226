// Lowers one process's calls onto the model, one `on` for each action.
#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "analysis/lowering/events.h"
#include "analysis/lowering/graphs.h"
#include "analysis/lowering/host_marks.h"
#include "analysis/lowering/stream_order.h"
#include "analysis/lowering/task_table.h"
#include "analysis/lowering/value_waits.h"
#include "analysis/model/model.h"

namespace gaia::analysis {

class ProcessBuilder {
 public:
  explicit ProcessBuilder(Process& process) : process_(process) {}

  void add(const trace::Call& call);
  void add(const trace::Activity& activity) { activities_.push_back(activity); }
  void add(const trace::Thread& thread) { host_.add(thread); }
  void add(const trace::Device& device) { process_.devices.push_back(device); }
  void add(const trace::Payload& payload) { process_.payloads.push_back(payload); }
  void add(const trace::EarlyRead& read) { process_.early_reads.push_back(read); }
  void add(const trace::Stirred& stirred) { process_.stirred.push_back(stirred); }
  void add(const trace::Notice& notice);
  void finish();

 private:
  void on_failure(const trace::Call& call);

  void on(const trace::Nothing& /*action*/) {}
  void on(const trace::Launch& launch);
  void on(const trace::Copy& copy);
  void on(const trace::Fill& fill);
  void on(const trace::HostFunction& function);
  void on(const trace::HostFunctionRan& ran);
  void on(const trace::OtherWork& work) { submit(work.stream, OpKind::work, tasks_.of(work)); }
  void on(const trace::StreamStep& step) { submit(step.stream, OpKind::step); }
  void on(const trace::ExternalWait& wait) { submit(wait.stream, OpKind::blind_wait); }
  void on(const trace::EventCreate& create);
  void on(const trace::EventRecord& record);
  void on(const trace::EventWait& wait);
  void on(const trace::ElapsedTime& query);
  void on(const trace::ContextCreate& create) { streams_.create_context(create); }
  void on(const trace::ContextRecord& record);
  void on(const trace::ContextWait& wait);
  void on(const trace::StreamCreate& create) { streams_.create_stream(create, context(), call_); }
  void on(const trace::Destroy& destroy);
  void on(const trace::Synchronize& sync);
  void on(const trace::Allocate& allocation);
  void on(const trace::Free& release);
  void on(const trace::ValueWrite& write);
  void on(const trace::ValueWait& wait);
  void on(const trace::CaptureBegin& begin);
  void on(const trace::CaptureEnd& end);
  void on(const trace::GraphInstantiate& action) { graphs_.instantiate(action); }
  void on(const trace::GraphNodeUpdate& action) { graphs_.update(action); }
  void on(const trace::GraphNodeEnable& action) { graphs_.enable(action); }
  void on(const trace::GraphLaunch& launch);
  void on(const trace::CachePolicy& policy);
  void on(const trace::CacheReset& /*reset*/) { process_.cache_resets.push_back(call_); }
  void on(const trace::Unmodelled& /*action*/) { process_.unmodelled.push_back(call_); }
  void on(const trace::Fence& /*fence*/) {
    process_.fences.push_back({call_.entry, call_duration_ns_});
  }
  void on(const trace::GateMark& mark) { process_.gate_marks.emplace_back(call_, mark.role); }

  ContextId context() { return streams_.context(context_handle_); }
  StreamId stream(trace::Handle handle) { return streams_.stream(handle, context(), call_); }
  // Gives kNoOp where the stream is being captured, since nothing runs then.
  OpId submit(trace::Handle handle, OpKind kind, TaskId task = kNoWork);
  void wait_through(OpId op);
  void fill_arguments_until(OpId op);
  void note_awaited(OpId record);
  void note_host_wait() { process_.host_waits.push_back({call_.exit(), call_end_ns_}); }

  Process& process_;
  PollingLoops polling_;
  HostMarks host_{process_, polling_};
  StreamOrder streams_{process_};
  TaskTable tasks_{process_.tasks};
  ValueWaits values_{process_};
  Events events_;
  Graphs graphs_{process_, streams_, tasks_, events_};

  Origin call_;
  Sequence last_entry_ = 0;
  std::uint64_t call_duration_ns_ = 0;
  std::int64_t call_end_ns_ = 0;
  trace::Handle context_handle_ = 0;
  bool launches_block_ = false;
  std::unordered_map<StreamId, std::size_t> capturing_;
  std::unordered_map<StreamId, std::uint64_t> persisting_;
  std::unordered_map<std::uint64_t, OpId> host_functions_;
  std::unordered_map<trace::Address, std::size_t> allocation_numbers_;
  BigVector<trace::Activity> activities_;
};

}  // namespace gaia::analysis
