#include "tests/fake_driver/device.h"

#include <chrono>
#include <cstring>
#include <thread>
#include <utility>

#include "tests/fake_driver/capture.h"
#include "tests/fake_driver/controls.h"
#include "tests/fake_driver/driver.h"
#include "tests/fake_driver/memory.h"
#include "tests/fake_driver/streams.h"

namespace fake {
namespace {

constexpr std::uint64_t kWorkNanoseconds = 1000;

ActivityObserver activity_observer = nullptr;
bool delay_host_functions = false;

using DelayedCalls = std::vector<HostCall>;

void run_on_driver_thread(const HostCall& call) {
  std::thread(call.target.fn, call.target.userData).join();
}

// Runs the operations of one submitting call, which share a correlation id.
class Executor {
 public:
  Executor(const CUstream_st& stream, std::uint32_t graph_id) {
    static std::uint32_t last_correlation_id = 0;
    origin_.device = static_cast<std::uint32_t>(stream.context->device);
    origin_.context_id = stream.context->id;
    origin_.stream_id = stream.id;
    origin_.correlation_id = ++last_correlation_id;
    origin_.graph_id = graph_id;
  }

  void operator()(const Kernel& kernel) const {
    Activity activity = origin_;
    activity.name = kernel.function->name.c_str();
    activity.grid = kernel.grid;
    activity.block = kernel.block;
    occupy_device(activity);
  }

  void operator()(const Copy& copy) const {
    const CUDA_MEMCPY3D& shape = copy.shape;
    const auto* source =
        shape.srcMemoryType == CU_MEMORYTYPE_HOST ? shape.srcHost : to_pointer(shape.srcDevice);
    auto* target =
        shape.dstMemoryType == CU_MEMORYTYPE_HOST ? shape.dstHost : to_pointer(shape.dstDevice);
    for (std::size_t z = 0; z < shape.Depth; ++z) {
      for (std::size_t y = 0; y < shape.Height; ++y) {
        const std::size_t source_row = (shape.srcZ + z) * shape.srcHeight + shape.srcY + y;
        const std::size_t target_row = (shape.dstZ + z) * shape.dstHeight + shape.dstY + y;
        std::memmove(
            static_cast<char*>(target) + target_row * shape.dstPitch + shape.dstXInBytes,
            static_cast<const char*>(source) + source_row * shape.srcPitch + shape.srcXInBytes,
            shape.WidthInBytes);
      }
    }
    Activity activity = origin_;
    activity.kind = Activity::Kind::kCopy;
    activity.bytes = shape.WidthInBytes * shape.Height * shape.Depth;
    activity.from_device = is_device_memory(source);
    activity.to_device = is_device_memory(target);
    occupy_device(activity);
  }

  void operator()(const Fill& fill) const {
    const CUDA_MEMSET_NODE_PARAMS& shape = fill.shape;
    for (std::size_t y = 0; y < shape.height; ++y) {
      for (std::size_t x = 0; x < shape.width; ++x) {
        std::memcpy(to_pointer(shape.dst + y * shape.pitch + x * shape.elementSize), &shape.value,
                    shape.elementSize);
      }
    }
    Activity activity = origin_;
    activity.kind = Activity::Kind::kFill;
    activity.bytes = shape.width * shape.height * shape.elementSize;
    occupy_device(activity);
  }

  void operator()(const HostCall& call) const {
    if (delay_host_functions) {
      global<DelayedCalls>().push_back(call);
    } else {
      run_on_driver_thread(call);
    }
  }

  void operator()(const EventRecord& record) const {
    record.event->recorded_ns = fake_cuda_now_ns();
  }

  void operator()(const EventWait& /*wait*/) const {}
  void operator()(const ChildGraph& /*flattened*/) const {}
  void operator()(const Empty& /*empty*/) const {}

 private:
  // Really spends the time, so that device timestamps agree with every host clock.
  static void occupy_device(Activity& activity) {
    activity.start_ns = fake_cuda_now_ns();
    activity.end_ns = activity.start_ns + kWorkNanoseconds;
    while (fake_cuda_now_ns() < activity.end_ns) {
    }
    if (activity_observer != nullptr) activity_observer(activity);
  }

  Activity origin_;
};

}  // namespace

void submit(CUstream stream, const Operation& operation) {
  CUstream_st& target = resolve(stream);
  if (target.capture.graph != nullptr) {
    capture(target, operation);
  } else {
    std::visit(Executor(target, 0), operation);
  }
}

void run_graph(const CUstream_st& stream, const CUgraphExec_st& executable) {
  const Executor executor(stream, executable.id);
  for (const auto& step : executable.steps) std::visit(executor, step.operation);
}

void run_delayed_host_functions() {
  for (const HostCall& call : std::exchange(global<DelayedCalls>(), {})) run_on_driver_thread(call);
}

}  // namespace fake

void fake_cuda_delay_host_functions() { fake::delay_host_functions = true; }

void fake_cuda_observe(fake::ActivityObserver observer) {
  const std::lock_guard lock(fake::driver_mutex());
  fake::activity_observer = observer;
}

std::uint64_t fake_cuda_now_ns() {
  const std::chrono::nanoseconds now = std::chrono::system_clock::now().time_since_epoch();
  return static_cast<std::uint64_t>(now.count());
}
