// Which calls make the host wait.
//
// In every scenario the timed kernel never waits for the start mark, which is queued behind a
// backlog. The figure holds only if the call under test has drained that backlog first.
#include "tests/fake_driver/controls.h"
#include "tests/programs/common/gpu.h"

namespace {

struct DrainBench : Bench {
  CUdeviceptr source = make_buffer();
  CUdeviceptr target = make_buffer();
  void* pinned = make_pinned_buffer();
  std::array<char, kBufferBytes> pageable{};

  template <typename Call>
  void time_after(CUstream busy, const Call& call) {
    CUstream side = make_stream();
    repeat([&] {
      backlog.launch(busy);
      check(call());
      check(cuEventRecord(start, busy));
      work.launch(side);
      order(side, busy);
      check(cuEventRecord(stop, busy));
    });
  }

  CUresult download() { return cuMemcpyDtoH(pageable.data(), source, kBufferBytes); }
};

void sync_legacy_stream(bool honest) {
  DrainBench bench;
  bench.time_after(honest ? make_blocking_stream() : make_stream(),
                   [] { return cuStreamSynchronize(CU_STREAM_LEGACY); });
}

void sync_idle_blocking_stream(bool honest) {
  DrainBench bench;
  CUstream synced = honest ? CU_STREAM_LEGACY : make_blocking_stream();
  bench.time_after(CU_STREAM_LEGACY, [&] { return cuStreamSynchronize(synced); });
}

void sync_event(bool honest) {
  DrainBench bench;
  CUstream busy = make_stream();
  CUstream recorded_on = honest ? busy : make_stream();
  CUevent event = make_event();
  bench.time_after(busy, [&] {
    check(cuEventRecord(event, recorded_on));
    return cuEventSynchronize(event);
  });
}

void sync_context(bool honest) {
  DrainBench bench;
  CUcontext other = use_device(1);
  use_device(0);
  bench.time_after(make_stream(),
                   [&] { return cuCtxSynchronize_v2(honest ? bench.context : other); });
}

template <typename Query>
CUresult poll(bool until_ready, const Query& query) {
  fake_cuda_report_not_ready_once();
  expect(query() == CUDA_ERROR_NOT_READY, "the first query fails");
  return until_ready ? query() : CUDA_SUCCESS;
}

void query_stream(bool honest) {
  DrainBench bench;
  CUstream busy = make_stream();
  bench.time_after(busy, [&] { return poll(honest, [&] { return cuStreamQuery(busy); }); });
}

void query_event(bool honest) {
  DrainBench bench;
  CUstream busy = make_stream();
  CUevent event = make_event();
  bench.time_after(busy, [&] {
    check(cuEventRecord(event, busy));
    return poll(honest, [&] { return cuEventQuery(event); });
  });
}

void copy_to_host(bool honest) {
  DrainBench bench;
  bench.time_after(honest ? make_blocking_stream() : make_stream(),
                   [&] { return bench.download(); });
}

void copy_on_device(bool honest) {
  DrainBench bench;
  bench.time_after(CU_STREAM_LEGACY, [&] {
    return honest ? bench.download() : cuMemcpyDtoD(bench.target, bench.source, kBufferBytes);
  });
}

void copy_of_inferred_direction(bool honest) {
  DrainBench bench;
  const CUdeviceptr target = honest ? address_of(bench.pageable.data()) : bench.target;
  bench.time_after(CU_STREAM_LEGACY, [&] { return cuMemcpy(target, bench.source, kBufferBytes); });
}

void fill(bool honest) {
  DrainBench bench;
  bench.time_after(CU_STREAM_LEGACY, [&] {
    return honest ? bench.download() : cuMemsetD8(bench.target, 0, kBufferBytes);
  });
}

void copy_from_pageable(bool honest) {
  DrainBench bench;
  bench.time_after(honest ? CU_STREAM_LEGACY : make_stream(),
                   [&] { return cuMemcpyHtoD(bench.target, bench.pageable.data(), kBufferBytes); });
}

void download_async(DrainBench& bench, void* target) {
  CUstream busy = make_stream();
  bench.time_after(busy,
                   [&] { return cuMemcpyDtoHAsync(target, bench.source, kBufferBytes, busy); });
}

void async_copy_to_pinned(bool honest) {
  DrainBench bench;
  download_async(bench, honest ? bench.pageable.data() : bench.pinned);
}

void async_copy_to_registered(bool honest) {
  DrainBench bench;
  check(cuMemHostRegister(bench.pageable.data(), kBufferBytes, 0));
  if (honest) check(cuMemHostUnregister(bench.pageable.data()));
  download_async(bench, bench.pageable.data());
}

void async_copy_to_managed(bool honest) {
  DrainBench bench;
  CUstream busy = make_stream();
  CUdeviceptr managed = 0;
  check(cuMemAllocManaged(&managed, kBufferBytes, CU_MEM_ATTACH_GLOBAL));
  const CUdeviceptr target = honest ? address_of(bench.pageable.data()) : managed;
  bench.time_after(busy, [&] { return cuMemcpyAsync(target, bench.source, kBufferBytes, busy); });
}

void free_memory(bool honest) {
  DrainBench bench;
  CUstream busy = make_stream();
  bench.time_after(busy, [&] {
    if (honest) return cuMemFree(make_buffer());
    CUdeviceptr scratch = 0;
    check(cuMemAllocAsync(&scratch, kBufferBytes, busy));
    return cuMemFreeAsync(scratch, busy);
  });
}

}  // namespace

int main(int argc, char** argv) {
  return run_scenario(argc, argv,
                      {{"sync_legacy_stream", sync_legacy_stream},
                       {"sync_idle_blocking_stream", sync_idle_blocking_stream},
                       {"sync_event", sync_event},
                       {"sync_context", sync_context},
                       {"query_stream", query_stream},
                       {"query_event", query_event},
                       {"copy_to_host", copy_to_host},
                       {"copy_on_device", copy_on_device},
                       {"copy_of_inferred_direction", copy_of_inferred_direction},
                       {"fill", fill},
                       {"copy_from_pageable", copy_from_pageable},
                       {"async_copy_to_pinned", async_copy_to_pinned},
                       {"async_copy_to_registered", async_copy_to_registered},
                       {"async_copy_to_managed", async_copy_to_managed},
                       {"free_memory", free_memory}});
}
