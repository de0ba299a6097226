// Short names for the driver calls of the programs that link libcuda directly.
#pragma once

#include <array>
#include <cstddef>

#include "tests/programs/common/program.h"

constexpr int kWindows = 3;
constexpr std::size_t kBufferBytes = 256;

inline CUstream make_stream(unsigned flags = CU_STREAM_NON_BLOCKING, int priority = 0) {
  CUstream stream = nullptr;
  check(cuStreamCreateWithPriority(&stream, flags, priority));
  return stream;
}

inline CUstream make_blocking_stream() { return make_stream(CU_STREAM_DEFAULT); }

inline CUevent make_event(unsigned flags = CU_EVENT_DISABLE_TIMING) {
  CUevent event = nullptr;
  check(cuEventCreate(&event, flags));
  return event;
}

inline CUdeviceptr make_buffer() {
  CUdeviceptr buffer = 0;
  check(cuMemAlloc(&buffer, kBufferBytes));
  return buffer;
}

inline void* make_pinned_buffer() {
  void* buffer = nullptr;
  check(cuMemAllocHost(&buffer, kBufferBytes));
  return buffer;
}

inline CUdeviceptr address_of(const void* pointer) {
  return reinterpret_cast<CUdeviceptr>(pointer);
}

// Makes the device's primary context current.
inline CUcontext use_device(CUdevice device = 0) {
  CUcontext context = nullptr;
  check(cuInit(0));
  check(cuDevicePrimaryCtxRetain(&context, device));
  check(cuCtxSetCurrent(context));
  return context;
}

// Orders what `follower` does next behind what `leader` has been given so far.
inline void order(CUstream leader, CUstream follower) {
  CUevent event = make_event();
  check(cuEventRecord(event, leader));
  check(cuStreamWaitEvent(follower, event, 0));
  check(cuEventDestroy(event));
}

template <typename Body>
CUgraph capture(const Body& body) {
  CUstream stream = make_stream();
  CUgraph graph = nullptr;
  check(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_RELAXED));
  body(stream);
  check(cuStreamEndCapture(stream, &graph));
  return graph;
}

// Destroys the graph, as frameworks do: the executable one must stand alone.
inline CUgraphExec instantiate(CUgraph graph) {
  CUgraphExec executable = nullptr;
  check(cuGraphInstantiate(&executable, graph, 0));
  check(cuGraphDestroy(graph));
  return executable;
}

class Kernel {
 public:
  explicit Kernel(const char* name) {
    CUmodule module = nullptr;
    check(cuModuleLoadData(&module, "the fake driver ignores the image"));
    check(cuModuleGetFunction(&function_, module, name));
  }
  Kernel(const Kernel&) = delete;
  Kernel& operator=(const Kernel&) = delete;

  [[nodiscard]] CUfunction function() const { return function_; }
  [[nodiscard]] CUdeviceptr buffer() const { return buffer_; }
  void** arguments() { return arguments_.data(); }

  void launch(CUstream stream) {
    check(cuLaunchKernel(function_, 4, 1, 1, 64, 1, 1, 0, stream, arguments(), nullptr));
  }

 private:
  CUfunction function_ = nullptr;
  CUdeviceptr buffer_ = make_buffer();
  int count_ = 64;
  std::array<void*, 2> arguments_{&buffer_, &count_};
};

// A timer, a kernel to time, and a kernel that stands for the cache flush before each window.
struct Bench {
  CUcontext context = use_device();
  Kernel work{"timed_kernel"};
  Kernel backlog{"flush_cache"};
  CUevent start = make_event(CU_EVENT_DEFAULT);
  CUevent stop = make_event(CU_EVENT_DEFAULT);

  // Calls `window`, which records both marks, and then reads the timer; several times over.
  template <typename Window>
  void repeat(const Window& window) {
    for (int i = 0; i < kWindows; ++i) {
      window();
      check(cuCtxSynchronize());
      float milliseconds = 0;
      check(cuEventElapsedTime(&milliseconds, start, stop));
    }
  }

  // Times `body` with both marks on one stream, the start mark queued behind the backlog.
  template <typename Body>
  void time(CUstream timer, const Body& body) {
    repeat([&] {
      backlog.launch(timer);
      check(cuEventRecord(start, timer));
      body();
      check(cuEventRecord(stop, timer));
    });
  }

  // A side stream that joins the timer's, but waits for it first only if `honest`.
  void time_side_stream(bool honest) {
    CUstream side = make_stream();
    time(CU_STREAM_LEGACY, [&] {
      if (honest) order(CU_STREAM_LEGACY, side);
      work.launch(side);
      order(side, CU_STREAM_LEGACY);
    });
  }
};
