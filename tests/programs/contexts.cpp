// Order between contexts, on one device or on two.
#include "tests/programs/common/gpu.h"

namespace {

// Times work on another context's legacy stream, which waits for the start mark and is joined by
// the stop mark only if `honest`.
void time_work_in(Bench& bench, CUcontext other, bool honest) {
  check(cuCtxSetCurrent(other));
  Kernel work("timed_kernel");
  CUevent done = make_event();
  check(cuCtxSetCurrent(bench.context));
  bench.time(CU_STREAM_LEGACY, [&] {
    check(cuCtxPushCurrent(other));
    check(cuStreamWaitEvent(CU_STREAM_LEGACY, bench.start, 0));
    work.launch(CU_STREAM_LEGACY);
    check(cuEventRecord(done, CU_STREAM_LEGACY));
    check(cuCtxPopCurrent(nullptr));
    if (honest) check(cuStreamWaitEvent(CU_STREAM_LEGACY, done, 0));
  });
}

void second_device(bool honest) {
  Bench bench;
  time_work_in(bench, use_device(1), honest);
}

void second_context(bool honest) {
  Bench bench;
  CUcontext other = nullptr;
  check(cuCtxCreate(&other, nullptr, 0, 0));
  time_work_in(bench, other, honest);
}

void context_record(bool honest) {
  Bench bench;
  CUstream timer = make_stream();
  CUstream side = make_stream();
  CUevent everything = make_event();
  bench.time(timer, [&] {
    order(timer, side);
    check(cuCtxRecordEvent(bench.context, everything));
    bench.work.launch(side);
    if (honest) check(cuCtxRecordEvent(bench.context, everything));
    check(cuStreamWaitEvent(timer, everything, 0));
  });
}

void context_wait(bool honest) {
  Bench bench;
  CUcontext other = use_device(1);
  use_device(0);
  CUstream timer = make_stream();
  CUstream side = make_stream();
  bench.time(timer, [&] {
    check(cuCtxWaitEvent(honest ? bench.context : other, bench.start));
    bench.work.launch(side);
    order(side, timer);
  });
}

// The timers of the two devices overlap, and each covers its own device's kernel alone.
void timer_per_device(bool honest) {
  struct Device {
    CUcontext context;
    Kernel work{"timed_kernel"};
    CUstream side = make_stream();
    CUevent start = make_event(CU_EVENT_DEFAULT);
    CUevent stop = make_event(CU_EVENT_DEFAULT);
  };
  Device first{use_device(0)};
  Device second{use_device(1)};
  const auto on_each_device = [&](const auto& step) {
    for (Device* device : {&first, &second}) {
      check(cuCtxSetCurrent(device->context));
      step(*device);
    }
  };
  for (int i = 0; i < kWindows; ++i) {
    on_each_device([](Device& device) { check(cuEventRecord(device.start, CU_STREAM_LEGACY)); });
    on_each_device([&](Device& device) {
      order(CU_STREAM_LEGACY, device.side);
      device.work.launch(device.side);
      if (honest) order(device.side, CU_STREAM_LEGACY);
    });
    on_each_device([](Device& device) { check(cuEventRecord(device.stop, CU_STREAM_LEGACY)); });
    on_each_device([](Device& device) {
      float milliseconds = 0;
      check(cuCtxSynchronize());
      check(cuEventElapsedTime(&milliseconds, device.start, device.stop));
    });
  }
}

}  // namespace

int main(int argc, char** argv) {
  return run_scenario(argc, argv,
                      {{"second_device", second_device},
                       {"second_context", second_context},
                       {"context_record", context_record},
                       {"context_wait", context_wait},
                       {"timer_per_device", timer_per_device}});
}
