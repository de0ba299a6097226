// CUPTI's second activity API, under names that suit the headers of CUDA 13.0 and later ones. They
// are weak, as in programs that serve older copies of CUPTI too.
#pragma once

#include <cupti.h>

#include <cstddef>
#include <cstdint>

namespace second_api {

using RequestBuffer = void (*)(std::uint8_t**, std::size_t*, std::size_t*, void*);
using CompleteBuffer = void (*)(std::uint8_t*, std::size_t, std::size_t, void*);

[[gnu::weak]] CUptiResult subscribe(CUpti_SubscriberHandle* subscriber, CUpti_CallbackFunc callback,
                                    void* data, void* parameters) asm("cuptiSubscribe_v2");
[[gnu::weak]] CUptiResult register_callbacks(
    CUpti_SubscriberHandle subscriber, RequestBuffer request,
    CompleteBuffer complete) asm("cuptiActivityRegisterCallbacks_v2");
[[gnu::weak]] CUptiResult enable(CUpti_SubscriberHandle subscriber, CUpti_ActivityKind kind,
                                 void* configuration) asm("cuptiActivityEnable_v2");
[[gnu::weak]] CUptiResult disable(CUpti_SubscriberHandle subscriber, CUpti_ActivityKind kind,
                                  void* configuration) asm("cuptiActivityDisable_v2");
[[gnu::weak]] CUptiResult timestamp(CUpti_SubscriberHandle subscriber,
                                    std::uint64_t* now) asm("cuptiGetTimestamp_v2");

}  // namespace second_api
