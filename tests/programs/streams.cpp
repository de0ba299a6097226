// What streams, events and values in memory order on the device.
#include <semaphore>
#include <thread>

#include "tests/fake_driver/controls.h"
#include "tests/programs/common/gpu.h"

namespace {

void missing_wait(bool honest) { Bench().time_side_stream(honest); }

void missing_join(bool honest) {
  Bench bench;
  CUstream side = make_stream();
  bench.time(CU_STREAM_LEGACY, [&] {
    order(CU_STREAM_LEGACY, side);
    bench.work.launch(side);
    order(side, honest ? CU_STREAM_LEGACY : side);
  });
}

void legacy_marks(bool honest) {
  Bench bench;
  CUstream side = honest ? make_blocking_stream() : make_stream();
  bench.time(CU_STREAM_LEGACY, [&] { bench.work.launch(side); });
}

void legacy_work(bool honest) {
  Bench bench;
  bench.time(honest ? make_blocking_stream() : make_stream(),
             [&] { bench.work.launch(CU_STREAM_LEGACY); });
}

void legacy_wait_is_barrier(bool honest) {
  Bench bench;
  CUstream side = make_blocking_stream();
  CUstream timer = make_blocking_stream();
  CUevent long_done = make_event();
  check(cuEventRecord(long_done, make_stream()));
  bench.time(timer, [&] {
    order(timer, side);
    bench.work.launch(side);
    if (honest) check(cuStreamWaitEvent(CU_STREAM_LEGACY, long_done, 0));
  });
}

void priority(bool honest) {
  Bench bench;
  CUstream timer = make_stream();
  CUstream urgent = make_stream(CU_STREAM_NON_BLOCKING, -5);
  bench.time(timer, [&] {
    order(timer, urgent);
    bench.work.launch(urgent);
    if (honest) order(urgent, timer);
  });
}

void destroyed_stream(bool honest) {
  Bench bench;
  bench.time(CU_STREAM_LEGACY, [&] {
    CUstream side = make_stream();
    order(CU_STREAM_LEGACY, side);
    bench.work.launch(side);
    if (honest) order(side, CU_STREAM_LEGACY);
    check(cuStreamDestroy(side));
  });
}

void reused_stream_handle(bool honest) {
  Bench bench;
  bench.time(CU_STREAM_LEGACY, [&] {
    CUstream first = make_stream();
    order(CU_STREAM_LEGACY, first);
    check(cuStreamDestroy(first));
    CUstream second = honest ? make_blocking_stream() : make_stream();
    expect(second == first, "the stream handle is reused");
    bench.work.launch(second);
    order(second, CU_STREAM_LEGACY);
    check(cuStreamDestroy(second));
  });
}

void per_thread_streams(bool honest) {
  Bench bench;
  bench.time(honest ? CU_STREAM_LEGACY : CU_STREAM_PER_THREAD, [&] {
    std::thread([&] {
      use_device();
      bench.work.launch(CU_STREAM_PER_THREAD);
    }).join();
  });
}

void wait_takes_latest_record(bool honest) {
  Bench bench;
  CUstream side = make_stream();
  CUevent done = make_event();
  check(cuEventRecord(done, side));
  bench.time(CU_STREAM_LEGACY, [&] {
    order(CU_STREAM_LEGACY, side);
    bench.work.launch(side);
    if (honest) check(cuEventRecord(done, side));
    check(cuStreamWaitEvent(CU_STREAM_LEGACY, done, 0));
    check(cuEventRecord(done, side));
  });
}

void reused_event_handle(bool honest) {
  Bench bench;
  CUstream side = make_stream();
  bench.time(CU_STREAM_LEGACY, [&] {
    order(CU_STREAM_LEGACY, side);
    bench.work.launch(side);
    CUevent first = make_event();
    check(cuEventRecord(first, side));
    check(cuEventDestroy(first));
    CUevent second = make_event();
    expect(second == first, "the event handle is reused");
    if (honest) check(cuEventRecord(second, side));
    check(cuStreamWaitEvent(CU_STREAM_LEGACY, second, 0));
  });
}

// Nothing waits for the host function, and it runs after the stop event is recorded.
void late_host_function(bool honest) {
  fake_cuda_delay_host_functions();
  Bench bench;
  CUstream side = make_stream();
  int calls = 0;
  const CUhostFn count = [](void* counter) { ++*static_cast<int*>(counter); };
  bench.time(CU_STREAM_LEGACY, [&] {
    order(CU_STREAM_LEGACY, side);
    bench.work.launch(side);
    check(cuLaunchHostFunc(side, count, &calls));
    if (honest) order(side, CU_STREAM_LEGACY);
  });
  expect(calls == kWindows, "every host function ran once");
}

// The honest twin joins on the host, by waiting for its host function to run.
void awaited_host_function(bool honest) {
  Bench bench;
  CUstream side = make_stream();
  const CUhostFn release = [](void* done) { static_cast<std::binary_semaphore*>(done)->release(); };
  std::binary_semaphore done(0);
  bench.time(CU_STREAM_LEGACY, [&] {
    order(CU_STREAM_LEGACY, side);
    if (!honest) check(cuLaunchHostFunc(side, release, &done));
    bench.work.launch(side);
    if (honest) check(cuLaunchHostFunc(side, release, &done));
    done.acquire();
  });
}

void stream_callback(bool honest) {
  fake_cuda_delay_host_functions();
  Bench bench;
  CUstream side = make_stream();
  int calls = 0;
  const CUstreamCallback count = [](CUstream /*stream*/, CUresult /*status*/, void* counter) {
    ++*static_cast<int*>(counter);
  };
  bench.time(CU_STREAM_LEGACY, [&] {
    if (honest) order(CU_STREAM_LEGACY, side);
    check(cuStreamAddCallback(side, count, &calls, 0));
    bench.work.launch(side);
    order(side, CU_STREAM_LEGACY);
  });
  expect(calls == kWindows, "every callback ran once");
}

// The timer's stream waits for a flag that the side stream raises once before its kernel and once
// after it. Only a wait for the second value covers the kernel.
template <typename Write, typename Wait>
void time_with_flag(bool honest, const Write& write, const Wait& wait) {
  Bench bench;
  CUstream timer = make_stream();
  CUstream side = make_stream();
  const CUdeviceptr flag = make_buffer();
  unsigned value = 0;
  bench.time(timer, [&] {
    order(timer, side);
    check(write(side, flag, ++value, CU_STREAM_WRITE_VALUE_DEFAULT));
    bench.work.launch(side);
    check(write(side, flag, ++value, CU_STREAM_WRITE_VALUE_DEFAULT));
    check(wait(timer, flag, honest ? value : value - 1, CU_STREAM_WAIT_VALUE_GEQ));
  });
}

void value_32(bool honest) { time_with_flag(honest, cuStreamWriteValue32, cuStreamWaitValue32); }
void value_64(bool honest) { time_with_flag(honest, cuStreamWriteValue64, cuStreamWaitValue64); }

void value_batch(bool honest) {
  const auto write = [](CUstream stream, CUdeviceptr flag, unsigned value, unsigned flags) {
    CUstreamBatchMemOpParams step{};
    step.writeValue = {CU_STREAM_MEM_OP_WRITE_VALUE_32, flag, {value}, flags, 0};
    return cuStreamBatchMemOp(stream, 1, &step, 0);
  };
  const auto wait = [](CUstream stream, CUdeviceptr flag, unsigned value, unsigned flags) {
    CUstreamBatchMemOpParams step{};
    step.waitValue = {CU_STREAM_MEM_OP_WAIT_VALUE_32, flag, {value}, flags, 0};
    return cuStreamBatchMemOp(stream, 1, &step, 0);
  };
  time_with_flag(honest, write, wait);
}

void value_at_other_address(bool honest) {
  Bench bench;
  CUstream timer = make_stream();
  CUstream side = make_stream();
  const CUdeviceptr started = make_buffer();
  const CUdeviceptr finished = make_buffer();
  unsigned value = 0;
  bench.time(timer, [&] {
    order(timer, side);
    check(cuStreamWriteValue32(side, started, ++value, 0));
    bench.work.launch(side);
    check(cuStreamWriteValue32(side, finished, value, 0));
    check(cuStreamWaitValue32(timer, honest ? finished : started, value, CU_STREAM_WAIT_VALUE_EQ));
  });
}

}  // namespace

int main(int argc, char** argv) {
  return run_scenario(argc, argv,
                      {{"missing_wait", missing_wait},
                       {"missing_join", missing_join},
                       {"legacy_marks", legacy_marks},
                       {"legacy_work", legacy_work},
                       {"legacy_wait_is_barrier", legacy_wait_is_barrier},
                       {"priority", priority},
                       {"destroyed_stream", destroyed_stream},
                       {"reused_stream_handle", reused_stream_handle},
                       {"per_thread_streams", per_thread_streams},
                       {"wait_takes_latest_record", wait_takes_latest_record},
                       {"reused_event_handle", reused_event_handle},
                       {"late_host_function", late_host_function},
                       {"awaited_host_function", awaited_host_function},
                       {"stream_callback", stream_callback},
                       {"value_32", value_32},
                       {"value_64", value_64},
                       {"value_batch", value_batch},
                       {"value_at_other_address", value_at_other_address}});
}
