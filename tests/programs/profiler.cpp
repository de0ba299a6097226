// Takes CUPTI for itself after it has used CUDA, and prints how many kernel records it got.
// Built twice: linked to CUPTI, or with CUPTI_BY_DLSYM, looking its functions up.
#include <cupti.h>
#include <dlfcn.h>

#include <set>

#include "tests/fake_driver/newer_cupti/second_api.h"
#include "tests/programs/common/gpu.h"

#ifdef CUPTI_BY_DLSYM
#define CUPTI(function) \
  reinterpret_cast<decltype(&(function))>(dlsym(dlopen("libcupti.so.13", RTLD_NOW), #function))
#define SECOND(function, symbol)                     \
  reinterpret_cast<decltype(&second_api::function)>( \
      dlsym(dlopen("libcupti.so.13", RTLD_NOW), symbol))
#else
#define CUPTI(function) function
#define SECOND(function, symbol) (&second_api::function)
#endif

namespace {

// Small, so that the records span several buffers.
constexpr std::size_t kRecordBufferBytes = 1024;

std::set<std::uint8_t*> lent_buffers;
int kernel_records = 0;

void succeed(CUptiResult result) { expect(result == CUPTI_SUCCESS, "a CUPTI call succeeded"); }

void lend_buffer(std::uint8_t** buffer, std::size_t* size, std::size_t* max_records) {
  *buffer = new std::uint8_t[kRecordBufferBytes];
  *size = kRecordBufferBytes;
  *max_records = 0;
  lent_buffers.insert(*buffer);
}

void take_buffer(CUcontext /*context*/, std::uint32_t /*stream*/, std::uint8_t* buffer,
                 std::size_t /*size*/, std::size_t used) {
  expect(lent_buffers.erase(buffer) == 1, "the buffer is the program's own");
  CUpti_Activity* record = nullptr;
  while (CUPTI(cuptiActivityGetNextRecord)(buffer, used, &record) == CUPTI_SUCCESS) {
    expect(record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, "only kernels were asked for");
    ++kernel_records;
  }
  delete[] buffer;
}

void register_buffers() {
  succeed(CUPTI(cuptiActivityRegisterCallbacks)(lend_buffer, take_buffer));
}

void enable_kernels() {
  succeed(CUPTI(cuptiActivityEnable)(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
}

template <typename SetUp>
void profile(bool honest, const SetUp& set_up) {
  Bench bench;
  bench.work.launch(nullptr);
  set_up();
  check(cuMemsetD8(bench.work.buffer(), 0, kBufferBytes));
  bench.time_side_stream(honest);
  succeed(CUPTI(cuptiActivityFlushAll)(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
  succeed(CUPTI(cuptiFinalize)());
  std::printf("%d kernel records\n", kernel_records);
}

void register_first(bool honest) {
  profile(honest, [] {
    register_buffers();
    enable_kernels();
  });
}

void enable_first(bool honest) {
  profile(honest, [] {
    enable_kernels();
    register_buffers();
  });
}

void subscribe_first(bool honest) {
  profile(honest, [] {
    CUpti_SubscriberHandle subscriber = nullptr;
    succeed(CUPTI(cuptiSubscribe)(&subscriber, nullptr, nullptr));
    register_buffers();
    enable_kernels();
  });
}

void register_before_cuda(bool honest) {
  register_buffers();
  profile(honest, enable_kernels);
}

// Times each launch as JAX's Mosaic does, and inside another subscriber's profile.
void profile_by_second_api(Bench& bench) {
  const auto subscribe = SECOND(subscribe, "cuptiSubscribe_v2");
  const auto enable = SECOND(enable, "cuptiActivityEnable_v2");
  constexpr auto kKernels = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
  CUpti_SubscriberHandle outer = nullptr;
  CUpti_SubscriberHandle inner = nullptr;
  succeed(subscribe(&outer, nullptr, nullptr, nullptr));
  succeed(subscribe(&inner, nullptr, nullptr, nullptr));
  succeed(SECOND(register_callbacks, "cuptiActivityRegisterCallbacks_v2")(
      outer,
      [](std::uint8_t** buffer, std::size_t* size, std::size_t* max_records, void* /*unused*/) {
        lend_buffer(buffer, size, max_records);
      },
      [](std::uint8_t* buffer, std::size_t size, std::size_t used, void* /*unused*/) {
        take_buffer(nullptr, 0, buffer, size, used);
      }));
  succeed(enable(outer, kKernels, nullptr));
  for (int i = 0; i < kWindows; ++i) {
    bench.backlog.launch(nullptr);
    succeed(enable(inner, kKernels, nullptr));
    bench.work.launch(nullptr);
    check(cuCtxSynchronize());
    succeed(SECOND(disable, "cuptiActivityDisable_v2")(inner, kKernels, nullptr));
  }
  succeed(CUPTI(cuptiActivityFlushAll)(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
  succeed(CUPTI(cuptiUnsubscribe)(outer));
  std::printf("%d kernel records by the second API\n", kernel_records);
}

void newest_api(bool honest) {
  const bool has_second = SECOND(enable, "cuptiActivityEnable_v2") != nullptr;
  expect(has_second || dlsym(RTLD_DEFAULT, "cuptiActivityEnable_v2") == nullptr,
         "no look-up finds a function that CUPTI lacks");
  if (!has_second) return register_first(honest);
  Bench bench;
  bench.work.launch(nullptr);
  profile_by_second_api(bench);
}

void second_timestamps(bool /*honest*/) {
  Bench bench;
  CUpti_SubscriberHandle subscriber = nullptr;
  succeed(SECOND(subscribe, "cuptiSubscribe_v2")(&subscriber, nullptr, nullptr, nullptr));
  const auto timestamp = SECOND(timestamp, "cuptiGetTimestamp_v2");
  for (int i = 0; i < kWindows; ++i) {
    std::uint64_t start = 0;
    std::uint64_t stop = 0;
    bench.backlog.launch(nullptr);
    check(cuCtxSynchronize());
    succeed(timestamp(subscriber, &start));
    bench.work.launch(nullptr);
    check(cuCtxSynchronize());
    succeed(timestamp(subscriber, &stop));
    expect(stop > start, "time goes on");
  }
}

}  // namespace

int main(int argc, char** argv) {
  return run_scenario(argc, argv,
                      {{"register_first", register_first},
                       {"enable_first", enable_first},
                       {"subscribe_first", subscribe_first},
                       {"register_before_cuda", register_before_cuda},
                       {"newest_api", newest_api},
                       {"second_timestamps", second_timestamps}});
}
