// Benchmarks round the entry points that few programs use. It runs over the extended driver.
#include <cupti_activity.h>
#include <dlfcn.h>

#include <atomic>
#include <chrono>

#include "tests/entry_points/extended_driver.h"
#include "tests/fake_driver/controls.h"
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

void new_name_linked(bool honest) { teleport(honest, cuTeleportAsync); }

// By a call alone, which the loader binds only when it is made.
void new_abi_linked(bool honest) {
  Bench().time_side_stream(true);
  if (!honest) check(cuStreamSynchronize_v2());
}

void new_abi_fetched(bool honest) { beside_benchmark(honest, fetched("cuStreamSynchronize")); }
void new_abi_exported(bool honest) { beside_benchmark(honest, exported("cuStreamSynchronize_v2")); }

// The flawed twin shows that known functions are still hooked at the new version.
void harmless_news(bool honest) {
  check(fetched("cuTeleportGetRange")());
  check(exported("cuTeleportGetRange")());
  check(cuTeleportGetRange());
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

CUgraphExec graph_of_one_node(int type) {
  extended_graphs.type_of_empty_nodes = type;
  CUgraph graph = empty_graph();
  CUgraphNode node = nullptr;
  CUgraphExec executable = nullptr;
  check(cuGraphAddEmptyNode(&node, graph, nullptr, 0));
  check(cuGraphInstantiate(&executable, graph, 0));
  return executable;
}

void new_node_type(bool honest) {
  constexpr int kExternalEngine = 17;
  Bench().time_side_stream(true);
  graph_of_one_node(honest ? CU_GRAPH_NODE_TYPE_CONDITIONAL : kExternalEngine);
}

// Part of the window's work goes to a side stream that the flawed twin does not join.
template <class Submit>
void time_on_side(bool honest, const Submit& submit) {
  Bench bench;
  CUstream side = make_stream();
  bench.time(CU_STREAM_LEGACY, [&] {
    order(CU_STREAM_LEGACY, side);
    bench.work.launch(CU_STREAM_LEGACY);
    check(submit(bench.work.buffer(), side));
    if (honest) order(side, CU_STREAM_LEGACY);
  });
}

void attributed_copy(bool honest) {
  time_on_side(honest, [](CUdeviceptr buffer, CUstream side) {
    return copy_with_attributes(buffer + 8, buffer, 8, nullptr, side);
  });
}

void attributed_3d_copy(bool honest) {
  time_on_side(honest, [](CUdeviceptr buffer, CUstream side) {
    return copy_3d_with_attributes(&buffer, 0, side);
  });
}

void fabric_copy(bool honest) {
  time_on_side(honest, [](CUdeviceptr buffer, CUstream side) {
    return copy_over_fabric(1, &buffer, 0, side);
  });
}

// Such a call accounts for its own copy, and for no other.
void hidden_copy(bool honest) {
  attributed_3d_copy(true);
  if (!honest) check(fake_cuda_run_hidden_copy(make_buffer(), make_buffer()));
}

template <int kType>
void batch_node(bool honest) {
  time_on_side(honest, [](CUdeviceptr /*buffer*/, CUstream side) {
    static CUgraphExec executable = graph_of_one_node(kType);
    return cuGraphLaunch(executable, side);
  });
}

// Nothing runs during the capture, so its launch is no unjoined work.
void recapture(bool honest) {
  time_on_side(honest, [](CUdeviceptr buffer, CUstream side) {
    CUstream captured = make_stream();
    CUgraph graph = empty_graph();
    CUgraphExec executable = nullptr;
    check(begin_recapture(captured, CU_STREAM_CAPTURE_MODE_RELAXED, graph, nullptr, nullptr));
    check(cuMemsetD8Async(buffer, 0, kBufferBytes, captured));
    check(cuStreamEndCapture(captured, &graph));
    check(cuGraphInstantiate(&executable, graph, 0));
    return cuGraphLaunch(executable, side);
  });
}

void atomic_reduction(bool honest) {
  join_by_step(honest, [](CUstream stream) {
    CUstreamBatchMemOpParams operation{};
    operation.pad[0] = 8;  // the operation's number
    check(cuStreamBatchMemOp(stream, 1, &operation, 0));
  });
}

// In the honest twin the driver refuses the call, with an error that passes.
template <int kResult>
void graphics_capture(bool honest) {
  Bench().time_side_stream(true);
  begin_graphics_capture(make_stream(), honest ? CUDA_ERROR_INVALID_CONTEXT : kResult);
}

// Prints the address that the kernel gets only through its tensor map.
void tensor_map_class(bool /*honest*/) {
  Bench().time_side_stream(true);
  CUtensorMap map{};
  const CUdeviceptr tensor = make_buffer();
  unsigned given = 0;
  check(cuTensorMapReplaceAddress(&map, reinterpret_cast<void*>(tensor)));
  check(set_allocation_class(&map, 2, &given));
  expect(given == 2, "every argument arrives");
  std::size_t bytes = sizeof map;
  std::array<void*, 5> extra{CU_LAUNCH_PARAM_BUFFER_POINTER, &map, CU_LAUNCH_PARAM_BUFFER_SIZE,
                             &bytes, CU_LAUNCH_PARAM_END};
  const Kernel kernel("takes_map");
  check(cuLaunchKernel(kernel.function(), 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, extra.data()));
  std::printf("%llu", tensor);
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

// The host learns that the kernel is done from a function behind it, or wrongly from one before it.
void host_function(bool honest) {
  Bench bench;
  const auto launch = fetched<decltype(&launch_host_function)>("cuLaunchHostFunc");
  CUstream stream = make_stream();
  time_by_clock([&] {
    std::atomic<bool> has_run = false;
    if (honest) bench.work.launch(stream);
    check(launch(
        stream, [](void* flag) { *static_cast<std::atomic<bool>*>(flag) = true; }, &has_run,
        kSpinningHostFunction));
    if (!honest) bench.work.launch(stream);
    expect(has_run, "the function has run");
  });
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
                       {"new_name_linked", new_name_linked},
                       {"new_abi_linked", new_abi_linked},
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
                       {"attributed_copy", attributed_copy},
                       {"attributed_3d_copy", attributed_3d_copy},
                       {"fabric_copy", fabric_copy},
                       {"hidden_copy", hidden_copy},
                       {"copy_batch_node", batch_node<14>},
                       {"fabric_batch_node", batch_node<18>},
                       {"recapture", recapture},
                       {"atomic_reduction", atomic_reduction},
                       {"graphics_capture", graphics_capture<CUDA_SUCCESS>},
                       {"error_226", graphics_capture<226>},
                       {"error_721", graphics_capture<721>},
                       {"error_810", graphics_capture<810>},
                       {"error_911", graphics_capture<911>},
                       {"tensor_map_class", tensor_map_class},
                       {"host_function", host_function},
                       {"synchronizing_context", synchronizing_context},
                       {"synchronizing_memory", synchronizing_memory},
                       {"peer_copy", peer_copy},
                       {"dropped_count", dropped_count}});
}
