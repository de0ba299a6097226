// A fake CUPTI: activity records for what the fake driver ran.
//
// Like the real one it serves a single client, and a buffer goes back to whoever is registered when
// it is flushed. With FAKE_CUPTI_RECORD_LIMIT=N, every record after the Nth is dropped. With
// FAKE_CUPTI_BUSY, each buffer is as one with a running kernel's record: only force flushes it.
#include <cupti.h>

#include <cstdlib>
#include <cstring>
#include <limits>
#include <mutex>
#include <set>
#include <utility>
#include <vector>

#include "tests/fake_driver/controls.h"
#include "tests/fake_driver/driver.h"

namespace {

using fake::Activity;
using KernelRecord = CUpti_ActivityKernel10;
using CopyRecord = CUpti_ActivityMemcpy6;
using FillRecord = CUpti_ActivityMemset4;

struct Buffer {
  std::uint8_t* data = nullptr;
  std::size_t capacity = 0;
  std::size_t used = 0;
};

std::size_t record_limit() {
  const char* limit = std::getenv("FAKE_CUPTI_RECORD_LIMIT");
  return limit == nullptr ? std::numeric_limits<std::size_t>::max()
                          : std::strtoull(limit, nullptr, 10);
}

struct Client {
  CUpti_BuffersCallbackRequestFunc request_buffer = nullptr;
  CUpti_BuffersCallbackCompleteFunc complete_buffer = nullptr;
  std::set<CUpti_ActivityKind> enabled;
  std::vector<Buffer> buffers;
  std::size_t records_left = record_limit();
  std::size_t dropped = 0;
  bool subscribed = false;
};

Client& client() { return fake::global<Client>(); }

std::unique_lock<std::mutex> lock_client() { return std::unique_lock(fake::global<std::mutex>()); }

bool make_room(std::size_t size) {
  auto& buffers = client().buffers;
  if (!buffers.empty() && buffers.back().used + size <= buffers.back().capacity) return true;
  if (client().request_buffer == nullptr) return false;
  Buffer buffer;
  std::size_t max_records = 0;
  client().request_buffer(&buffer.data, &buffer.capacity, &max_records);
  if (buffer.data == nullptr) return false;
  buffers.push_back(buffer);
  return size <= buffer.capacity;
}

template <typename Record>
void append(Record record, CUpti_ActivityKind kind, const Activity& activity) {
  if (!client().enabled.contains(kind)) return;
  if (client().records_left == 0 || !make_room(sizeof record)) {
    ++client().dropped;
    return;
  }
  record.kind = kind;
  record.start = activity.start_ns;
  record.end = activity.end_ns;
  record.deviceId = activity.device;
  record.contextId = activity.context_id;
  record.streamId = activity.stream_id;
  record.correlationId = activity.correlation_id;
  record.graphId = activity.graph_id;
  Buffer& buffer = client().buffers.back();
  std::memcpy(buffer.data + buffer.used, &record, sizeof record);
  buffer.used += sizeof record;
  --client().records_left;
}

KernelRecord kernel_record(const Activity& activity) {
  KernelRecord record{};
  record.name = activity.name;
  record.gridX = static_cast<std::int32_t>(activity.grid[0]);
  record.gridY = static_cast<std::int32_t>(activity.grid[1]);
  record.gridZ = static_cast<std::int32_t>(activity.grid[2]);
  record.blockX = static_cast<std::int32_t>(activity.block[0]);
  record.blockY = static_cast<std::int32_t>(activity.block[1]);
  record.blockZ = static_cast<std::int32_t>(activity.block[2]);
  return record;
}

CopyRecord copy_record(const Activity& activity) {
  CopyRecord record{};
  record.bytes = activity.bytes;
  record.copyCount = 1;
  if (activity.from_device) {
    record.copyKind =
        activity.to_device ? CUPTI_ACTIVITY_MEMCPY_KIND_DTOD : CUPTI_ACTIVITY_MEMCPY_KIND_DTOH;
  } else {
    record.copyKind =
        activity.to_device ? CUPTI_ACTIVITY_MEMCPY_KIND_HTOD : CUPTI_ACTIVITY_MEMCPY_KIND_HTOH;
  }
  return record;
}

FillRecord fill_record(const Activity& activity) {
  FillRecord record{};
  record.bytes = activity.bytes;
  return record;
}

void observe(const Activity& activity) {
  const auto lock = lock_client();
  switch (activity.kind) {
    case Activity::Kind::kKernel:
      return append(kernel_record(activity), CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, activity);
    case Activity::Kind::kCopy:
      return append(copy_record(activity), CUPTI_ACTIVITY_KIND_MEMCPY, activity);
    case Activity::Kind::kFill:
      return append(fill_record(activity), CUPTI_ACTIVITY_KIND_MEMSET, activity);
  }
}

std::size_t size_of(const CUpti_Activity& record) {
  if (record.kind == CUPTI_ACTIVITY_KIND_MEMCPY) return sizeof(CopyRecord);
  return record.kind == CUPTI_ACTIVITY_KIND_MEMSET ? sizeof(FillRecord) : sizeof(KernelRecord);
}

}  // namespace

CUptiResult cuptiGetVersion(std::uint32_t* version) {
  *version = CUPTI_API_VERSION;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetTimestamp(std::uint64_t* timestamp) {
  *timestamp = fake_cuda_now_ns();
  return CUPTI_SUCCESS;
}

CUptiResult cuptiGetGraphExecId(CUgraphExec executable, std::uint32_t* id) {
  *id = fake_cuda_executable_graph_id(executable);
  return *id != 0 ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete) {
  if (request == nullptr || complete == nullptr) return CUPTI_ERROR_INVALID_PARAMETER;
  const auto lock = lock_client();
  client().request_buffer = request;
  client().complete_buffer = complete;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
  fake_cuda_observe(observe);
  const auto lock = lock_client();
  client().enabled.insert(kind);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
  const auto lock = lock_client();
  client().enabled.erase(kind);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushAll(std::uint32_t flags) {
  if ((flags & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED) == 0 && std::getenv("FAKE_CUPTI_BUSY") != nullptr)
    return CUPTI_SUCCESS;
  auto lock = lock_client();
  const auto complete = client().complete_buffer;
  if (complete == nullptr) return CUPTI_ERROR_INVALID_OPERATION;
  const std::vector<Buffer> buffers = std::exchange(client().buffers, {});
  lock.unlock();  // The callback asks for the dropped count.
  for (const Buffer& buffer : buffers)
    complete(nullptr, 0, buffer.data, buffer.capacity, buffer.used);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(std::uint8_t* buffer, std::size_t used,
                                       CUpti_Activity** record) {
  std::uint8_t* next =
      *record == nullptr ? buffer : reinterpret_cast<std::uint8_t*>(*record) + size_of(**record);
  if (next >= buffer + used) return CUPTI_ERROR_MAX_LIMIT_REACHED;
  *record = reinterpret_cast<CUpti_Activity*>(next);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext /*context*/, std::uint32_t /*stream_id*/,
                                              std::size_t* dropped) {
  const auto lock = lock_client();
  *dropped = std::exchange(client().dropped, 0);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle* subscriber, CUpti_CallbackFunc /*callback*/,
                           void* /*data*/) {
  const auto lock = lock_client();
  if (std::exchange(client().subscribed, true)) {
    return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
  }
  *subscriber = reinterpret_cast<CUpti_SubscriberHandle>(&client());
  return CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle /*subscriber*/) {
  const auto lock = lock_client();
  return std::exchange(client().subscribed, false) ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiFinalize() {
  const auto lock = lock_client();
  client() = {};
  return CUPTI_SUCCESS;
}
