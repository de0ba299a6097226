#include "cupti/activity.h"

#include <cupti_activity.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <optional>

#include "cupti/host.h"
#include "cupti/library.h"
#include "cupti/module_watch.h"

namespace gaia::cupti {
namespace {

using trace::NoticeKind;

constexpr std::size_t kBufferBytes = std::size_t{1} << 20;
// KERNEL would run the kernels one at a time.
constexpr std::array kKinds{CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
                            CUPTI_ACTIVITY_KIND_MEMSET};

struct Api {
  decltype(&cuptiActivityRegisterCallbacks) register_callbacks;
  decltype(&cuptiActivityEnable) enable;
  decltype(&cuptiActivityDisable) disable;
  decltype(&cuptiActivityFlushAll) flush;
  decltype(&cuptiActivityGetNextRecord) next_record;
  decltype(&cuptiActivityGetNumDroppedRecords) dropped;
  decltype(&cuptiGetTimestamp) timestamp;
  // These may be missing.
  decltype(&cuptiGetStreamIdEx) stream_id;
  decltype(&cuptiGetGraphExecId) graph_id;
};

constinit Api api{};
constinit std::int64_t clock_offset_ns = 0;  // from CUPTI's clock to CLOCK_MONOTONIC
constinit std::atomic<pid_t> collector{0};   // a forked child inherits this, but no collection
constinit std::atomic<bool> taken_by_program{false};
constinit std::atomic<bool> accepting{false};
// Keeps a flush from outside away from the hand-over and from the process's end. Only the collector
// takes it.
constinit std::mutex flush_mutex;
constinit bool is_leaving = false;

bool collecting() { return collector == getpid(); }

bool find_api(void* library) {
  const auto find = [library]<class Function>(Function& function, const char* name) {
    function = host::find_function<Function>(library, name);
    return function != nullptr;
  };
  find(api.stream_id, "cuptiGetStreamIdEx");
  find(api.graph_id, "cuptiGetGraphExecId");
  return find(api.register_callbacks, "cuptiActivityRegisterCallbacks") &&
         find(api.enable, "cuptiActivityEnable") && find(api.disable, "cuptiActivityDisable") &&
         find(api.flush, "cuptiActivityFlushAll") &&
         find(api.next_record, "cuptiActivityGetNextRecord") &&
         find(api.dropped, "cuptiActivityGetNumDroppedRecords") &&
         find(api.timestamp, "cuptiGetTimestamp");
}

template <class Record>
trace::Activity common_fields(trace::ActivityKind kind, const Record& record) {
  // A zero timestamp means that it was not collected: the work still ran at a forced flush.
  const bool timed = record.start != 0 && record.end >= record.start;
  return {.kind = kind,
          .correlation = record.correlationId,
          .start_ns = timed ? static_cast<std::int64_t>(record.start) + clock_offset_ns : 0,
          .duration_ns = timed ? record.end - record.start : 0,
          .timed = timed,
          .device = record.deviceId,
          .context_id = record.contextId,
          .stream_id = record.streamId,
          .graph_id = record.graphId};
}

// Newer CUPTI versions append fields to these records; those read here lie alike in 12 and 13.
std::optional<trace::Activity> convert(const CUpti_Activity& record) {
  if (record.kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
    const auto& kernel = reinterpret_cast<const CUpti_ActivityKernel9&>(record);
    trace::Activity activity = common_fields(trace::ActivityKind::kernel, kernel);
    activity.kernel = host::text(kernel.name != nullptr ? kernel.name : "");
    activity.grid = {static_cast<std::uint32_t>(kernel.gridX),
                     static_cast<std::uint32_t>(kernel.gridY),
                     static_cast<std::uint32_t>(kernel.gridZ)};
    return activity;
  }
  const auto transfer = [](trace::ActivityKind kind, const auto& typed) {
    trace::Activity activity = common_fields(kind, typed);
    activity.bytes = typed.bytes;
    return activity;
  };
  if (record.kind == CUPTI_ACTIVITY_KIND_MEMCPY) {
    return transfer(trace::ActivityKind::copy,
                    reinterpret_cast<const CUpti_ActivityMemcpy5&>(record));
  }
  if (record.kind == CUPTI_ACTIVITY_KIND_MEMSET) {
    return transfer(trace::ActivityKind::fill,
                    reinterpret_cast<const CUpti_ActivityMemset4&>(record));
  }
  return std::nullopt;
}

void note_dropped() {
  std::size_t dropped = 0;
  if (api.dropped(nullptr, 0, &dropped) == CUPTI_SUCCESS && dropped > 0) {
    host::notice(NoticeKind::cupti_dropped, dropped);
  }
}

void give_buffer(std::uint8_t** buffer, std::size_t* size, std::size_t* most_records) {
  *buffer = static_cast<std::uint8_t*>(std::malloc(kBufferBytes));
  *size = *buffer != nullptr ? kBufferBytes : 0;
  *most_records = 0;
}

void take_buffer(CUcontext /*context*/, std::uint32_t /*stream*/, std::uint8_t* buffer,
                 std::size_t /*size*/, std::size_t used) {
  host::in_callback([&] {
    if (!accepting) return;
    for (CUpti_Activity* record = nullptr;
         api.next_record(buffer, used, &record) == CUPTI_SUCCESS;) {
      if (const auto activity = convert(*record)) host::write(*activity);
    }
    note_dropped();
  });
  std::free(buffer);
}

void flush(bool by_force) {
  // A flush in a process that never used the GPU has deadlocked.
  if (!collecting() || host::latest_call() == 0) return;
  // The first flush waits for no kernel, but hands over finished ones with their times.
  api.flush(0);
  if (by_force) api.flush(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  note_dropped();
}

void as_collector(auto&& work) {
  if (!collecting()) return;
  const std::lock_guard lock(flush_mutex);
  work();
}

}  // namespace

bool start(int driver_version) {
  if (taken_by_program || collecting()) return false;
  const Library library = load_library(driver_version);
  if (library.handle == nullptr || !find_api(library.handle)) {
    host::notice(NoticeKind::cupti_unavailable, 0, library.path + " could not be loaded");
    return false;
  }
  // Kernels that ran before it started have no records, and must not be matched to any.
  const std::uint64_t covers_from = host::latest_call() + 1;
  accepting = true;
  CUptiResult result = api.register_callbacks(give_buffer, take_buffer);
  for (const CUpti_ActivityKind kind : kKinds) {
    if (result == CUPTI_SUCCESS) result = api.enable(kind);
  }
  if (result != CUPTI_SUCCESS) {
    for (const CUpti_ActivityKind kind : kKinds) api.disable(kind);
    accepting = false;
    host::notice(NoticeKind::cupti_unavailable, result,
                 library.path + " refused with error " + std::to_string(result));
    return false;
  }
  std::uint64_t now = 0;
  api.timestamp(&now);
  clock_offset_ns = host::monotonic_ns() - static_cast<std::int64_t>(now);
  std::construct_at(&flush_mutex);  // a parent may have held it at the fork
  collector = getpid();
  host::notice(NoticeKind::cupti_started, covers_from, library.path);
  return true;
}

void flush_all() {
  as_collector([] { flush(true); });
}

void flush_for_good() {
  as_collector([] {
    flush(true);
    is_leaving = true;
  });
}

void flush_from_outside(bool by_force) {
  as_collector([&] {
    if (!is_leaving) flush(by_force);
  });
}

void step_aside(const char* first_call, Claim claim) {
  if (taken_by_program.exchange(true)) return;
  stop_watching_modules();
  as_collector([] {
    flush(true);
    collector = 0;
    for (const CUpti_ActivityKind kind : kKinds) api.disable(kind);
    accepting = false;
  });
  if (claim == Claim::second_api) make_way_for_second_api();
  host::notice(NoticeKind::cupti_yielded, 0, first_call);
}

bool is_taken_by_program() { return taken_by_program; }

std::uint32_t stream_id(CUstream stream) {
  std::uint32_t id = 0;
  if (collecting() && api.stream_id != nullptr) api.stream_id(nullptr, stream, 0, &id);
  return id;
}

std::uint32_t graph_id(CUgraphExec executable) {
  std::uint32_t id = 0;
  if (collecting() && api.graph_id != nullptr) api.graph_id(executable, &id);
  return id;
}

}  // namespace gaia::cupti
