// Benchmarks round the entry points that few programs use. It runs over the extended driver.
#include <cupti_activity.h>
#include <dlfcn.h>

#include <chrono>

#include "tests/entry_points/extended_driver.h"
#include "tests/programs/common/gpu.h"

namespace {

template <class Function = CUresult (*)()>
Function exported(const char* symbol, const char* library = "libcuda.so.1") {
  void* const function = dlsym(dlopen(library, RTLD_NOW), symbol);
  expect(function != nullptr, symbol);
  return reinterpret_cast<Function>(function);
}

template <class Function = CUresult (*)()>
Function fetched(const char* name) {
  void* function = nullptr;
  check(cuGetProcAddress(name, &function, kFutureVersion, 0, nullptr));
  expect(function != nullptr, name);
  return reinterpret_cast<Function>(function);
}

// Both twins have the function, and only the flawed one calls it.
void beside_benchmark(bool honest, CUresult (*function)()) {
  Bench().time_side_stream(true);
  if (!honest) check(function());
}

void teleport(bool honest, decltype(&cuTeleportAsync) function) {
  Bench().time_side_stream(true);
  if (honest) return;
  long digits = 0;
  check(function(1, 2, 3, 4, 5, 6, 7, 8.0, &digits));
  expect(digits == 12345678, "every argument arrives");
}

void new_name_fetched(bool honest) {
  // More often than the shim has tripwires.
  for (int i = 0; i < 1000; ++i) fetched("cuTeleportAsync");
  teleport(honest, fetched<decltype(&cuTeleportAsync)>("cuTeleportAsync"));
}

void new_name_exported(bool honest) {
  teleport(honest, exported<decltype(&cuTeleportAsync)>("cuTeleportAsync"));
}

void new_abi_fetched(bool honest) { beside_benchmark(honest, fetched("cuStreamSynchronize")); }
void new_abi_exported(bool honest) { beside_benchmark(honest, exported("cuStreamSynchronize_v2")); }

// The flawed twin shows that known functions are still hooked at the new version.
void harmless_news(bool honest) {
  check(fetched("cuTeleportGetRange")());
  check(exported("cuTeleportGetRange")());
  check(fetched("cuGraphCreate")());
  Bench bench;
  check(exported<decltype(&cuCtxSetCurrent)>("cuCtxSetCurrent")(bench.context));
  CUstream side = make_stream();
  const auto fill = fetched<decltype(&cuMemsetD8Async)>("cuMemsetD8Async");
  bench.time(CU_STREAM_LEGACY, [&] {
    check(fill(bench.work.buffer(), 0, kBufferBytes, honest ? CU_STREAM_LEGACY : side));
  });
}

// In the honest twin the driver refuses the call.
void first_abi(bool honest) {
  Bench().time_side_stream(true);
  using Fill = CUresult (*)(unsigned, unsigned, unsigned, unsigned, unsigned);
  const CUresult result = exported<Fill>("cuMemsetD2D32")(0, 0, 0, 0, honest ? 0 : 1);
  expect((result == CUDA_SUCCESS) != honest, "every argument arrives");
}

void egl_frame(bool honest) {
  Bench().time_side_stream(true);
  EglFrame frame{};
  frame.back() = honest ? 0 : 1;
  const CUresult result = cuEGLStreamProducerPresentFrame(nullptr, frame, nullptr);
  expect((result == CUDA_SUCCESS) != honest, "every argument arrives");
}

// The flawed twin's work is joined by `wait` or not at all.
template <class Wait>
void join_unseen(bool honest, const Wait& wait) {
  Bench bench;
  CUstream timer = make_stream();
  CUstream side = make_stream();
  bench.time(timer, [&] {
    order(timer, side);
    bench.work.launch(side);
    wait(timer);
    if (honest) order(side, timer);
  });
}

void gl_map(bool honest) {
  join_unseen(honest, [](CUstream timer) {
    check(cuGLMapBufferObjectAsync_v2(nullptr, nullptr, 0, timer));
  });
}

void egl_event(bool honest) {
  join_unseen(honest, [](CUstream timer) {
    CUevent event = nullptr;
    check(cuEventCreateFromEGLSync(&event, nullptr, 0));
    check(cuStreamWaitEvent(timer, event, 0));
  });
}

void new_memory_operation(bool honest) {
  join_unseen(honest, [](CUstream timer) {
    CUstreamBatchMemOpParams operation{};
    operation.operation = static_cast<CUstreamBatchMemOpType>(CU_STREAM_MEM_OP_BARRIER + 1);
    check(cuStreamBatchMemOp(timer, 1, &operation, 0));
  });
}

// Only a step on the legacy stream joins the two blocking streams.
template <class Step>
void join_by_step(bool honest, const Step& step) {
  Bench bench;
  CUstream timer = make_blocking_stream();
  CUstream side = make_blocking_stream();
  bench.time(timer, [&] {
    order(timer, side);
    bench.work.launch(side);
    step(honest ? CU_STREAM_LEGACY : timer);
  });
}

void gl_unmap(bool honest) {
  join_by_step(honest, [](CUstream stream) { check(cuGLUnmapBufferObjectAsync(0, stream)); });
}

CUgraph empty_graph() {
  CUgraph graph = nullptr;
  check(cuGraphCreate(&graph, 0));
  return graph;
}

void upload_on_instantiation(bool honest) {
  join_by_step(honest, [](CUstream stream) {
    CUDA_GRAPH_INSTANTIATE_PARAMS options{CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD, stream};
    CUgraphExec executable = nullptr;
    check(cuGraphInstantiateWithParams(&executable, empty_graph(), &options));
  });
}

// Times a chain of three kernels by marks in their own graph.
void time_chain(const CUgraphEdgeData& edge) {
  extended_graphs.between_kernels = edge;
  Bench bench;
  CUstream stream = make_stream();
  CUgraph graph = nullptr;
  check(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_RELAXED));
  bench.backlog.launch(stream);
  check(cuEventRecordWithFlags(bench.start, stream, CU_EVENT_RECORD_EXTERNAL));
  for (int i = 0; i < 3; ++i) bench.work.launch(stream);
  check(cuEventRecordWithFlags(bench.stop, stream, CU_EVENT_RECORD_EXTERNAL));
  check(cuStreamEndCapture(stream, &graph));
  CUgraphExec executable = nullptr;
  check(cuGraphInstantiate(&executable, graph, 0));
  bench.repeat([&] { check(cuGraphLaunch(executable, stream)); });
}

void launch_order_edge(bool honest) {
  time_chain(honest ? CUgraphEdgeData{.from_port = CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC,
                                      .type = CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC}
                    : CUgraphEdgeData{.from_port = CU_GRAPH_KERNEL_NODE_PORT_LAUNCH_ORDER});
}

void new_node_type(bool honest) {
  extended_graphs.type_of_empty_nodes =
      static_cast<CUgraphNodeType>(CU_GRAPH_NODE_TYPE_CONDITIONAL + (honest ? 0 : 1));
  Bench().time_side_stream(true);
  CUgraph graph = empty_graph();
  CUgraphNode node = nullptr;
  CUgraphExec executable = nullptr;
  check(cuGraphAddEmptyNode(&node, graph, nullptr, 0));
  check(cuGraphInstantiate(&executable, graph, 0));
}

template <class Body>
void time_by_clock(const Body& body) {
  for (int i = 0; i < kWindows; ++i) {
    const auto start = std::chrono::steady_clock::now();
    body();
    expect(std::chrono::steady_clock::now() >= start, "time goes on");
    check(cuCtxSynchronize());
  }
}

void synchronizing_context(bool honest) {
  use_device();
  const CUdeviceptr buffer = make_buffer();
  check(cuCtxSetFlags(honest ? CU_CTX_SYNC_MEMOPS : CU_CTX_SCHED_SPIN));
  time_by_clock([&] { check(cuMemsetD8(buffer, 0, kBufferBytes)); });
}

void synchronizing_memory(bool honest) {
  use_device();
  const CUdeviceptr to = make_buffer();
  const CUdeviceptr from = make_buffer();
  const unsigned yes = 1;
  check(
      cuPointerSetAttribute(&yes, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, honest ? from : make_buffer()));
  time_by_clock([&] { check(cuMemcpyDtoD(to, from, kBufferBytes)); });
}

// The flawed twin waits only for the device that it copies to.
void peer_copy(bool honest) {
  CUcontext peer = use_device(1);
  const CUdeviceptr to = make_buffer();
  CUcontext own = use_device(0);
  const CUdeviceptr from = make_buffer();
  time_by_clock([&] {
    check(cuMemcpyPeer(to, peer, from, own, kBufferBytes));
    check(cuCtxSynchronize_v2(honest ? own : peer));
  });
}

// It would reset the count that tells the tool of lost records.
void dropped_count(bool honest) {
  Bench().time_side_stream(honest);
  std::size_t dropped = 0;
  exported<decltype(&cuptiActivityGetNumDroppedRecords)>("cuptiActivityGetNumDroppedRecords",
                                                         "libcupti.so.13")(nullptr, 0, &dropped);
}

}  // namespace

int main(int argc, char** argv) {
  return run_scenario(argc, argv,
                      {{"new_name_fetched", new_name_fetched},
                       {"new_name_exported", new_name_exported},
                       {"new_abi_fetched", new_abi_fetched},
                       {"new_abi_exported", new_abi_exported},
                       {"harmless_news", harmless_news},
                       {"first_abi", first_abi},
                       {"egl_frame", egl_frame},
                       {"gl_map", gl_map},
                       {"egl_event", egl_event},
                       {"new_memory_operation", new_memory_operation},
                       {"gl_unmap", gl_unmap},
                       {"upload_on_instantiation", upload_on_instantiation},
                       {"launch_order_edge", launch_order_edge},
                       {"new_node_type", new_node_type},
                       {"synchronizing_context", synchronizing_context},
                       {"synchronizing_memory", synchronizing_memory},
                       {"peer_copy", peer_copy},
                       {"dropped_count", dropped_count}});
}
