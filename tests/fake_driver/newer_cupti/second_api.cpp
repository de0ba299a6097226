// What CUDA 13.3 adds to the fake CUPTI. Like the real one, it is refused to a process that has
// used the first activity API and not finalized it. One subscriber at a time gets records.
#include "tests/fake_driver/newer_cupti/second_api.h"

#include <array>
#include <set>

namespace {

std::array<char, 4> subscribers{};
std::size_t subscriber_count = 0;
std::set<CUpti_SubscriberHandle> collecting;
second_api::RequestBuffer request_buffer = nullptr;
second_api::CompleteBuffer complete_buffer = nullptr;

// The flush fails unless buffers are registered.
bool is_first_api_in_use() {
  return request_buffer == nullptr && cuptiActivityFlushAll(0) == CUPTI_SUCCESS;
}

}  // namespace

CUptiResult second_api::subscribe(CUpti_SubscriberHandle* subscriber, CUpti_CallbackFunc callback,
                                  void* data, void* /*parameters*/) {
  cuptiSubscribe(subscriber, callback, data);
  *subscriber = reinterpret_cast<CUpti_SubscriberHandle>(&subscribers.at(subscriber_count++));
  return CUPTI_SUCCESS;
}

CUptiResult second_api::register_callbacks(CUpti_SubscriberHandle /*subscriber*/,
                                           RequestBuffer request, CompleteBuffer complete) {
  if (is_first_api_in_use()) return CUPTI_ERROR_NOT_COMPATIBLE;
  request_buffer = request;
  complete_buffer = complete;
  return cuptiActivityRegisterCallbacks(
      [](std::uint8_t** buffer, std::size_t* size, std::size_t* most_records) {
        request_buffer(buffer, size, most_records, nullptr);
      },
      [](CUcontext, std::uint32_t, std::uint8_t* buffer, std::size_t size, std::size_t used) {
        complete_buffer(buffer, size, used, nullptr);
      });
}

CUptiResult second_api::enable(CUpti_SubscriberHandle subscriber, CUpti_ActivityKind kind,
                               void* /*configuration*/) {
  if (is_first_api_in_use()) return CUPTI_ERROR_NOT_COMPATIBLE;
  collecting.insert(subscriber);
  return cuptiActivityEnable(kind);
}

CUptiResult second_api::disable(CUpti_SubscriberHandle subscriber, CUpti_ActivityKind kind,
                                void* /*configuration*/) {
  collecting.erase(subscriber);
  return collecting.empty() ? cuptiActivityDisable(kind) : CUPTI_SUCCESS;
}

CUptiResult second_api::timestamp(CUpti_SubscriberHandle /*subscriber*/, std::uint64_t* now) {
  return cuptiGetTimestamp(now);
}
