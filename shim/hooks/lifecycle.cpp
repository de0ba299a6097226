#include "shim/hooks/lifecycle.h"

#include <dlfcn.h>
#include <pthread.h>

#include <array>
#include <cstdlib>

#include "cupti/activity.h"
#include "cupti/module_watch.h"
#include "shim/hooks/departures.h"
#include "shim/os/driver.h"
#include "shim/os/libc_function.h"
#include "shim/os/loader.h"
#include "shim/os/uncancellable.h"
#include "shim/record/early_reads.h"
#include "shim/record/flush_requests.h"
#include "shim/record/plan.h"
#include "trace/modules.h"

namespace gaia::shim {
namespace {

constinit DriverFunction<std::size_t*, CUdevice> device_memory("cuDeviceTotalMem_v2");
constinit DriverFunction<int*> device_count("cuDeviceGetCount");
constinit DriverFunction<char*, int, CUdevice> device_name("cuDeviceGetName");
constinit DriverFunction<int*, CUdevice_attribute, CUdevice> device_attribute(
    "cuDeviceGetAttribute");

constinit LibcFunction<int(pthread_t*, const pthread_attr_t*, void* (*)(void*), void*)>
    libc_pthread_create("pthread_create");
constinit LibcFunction<int(void*)> libc_dlclose("dlclose");

[[gnu::constructor]] void find_libc_functions() {
  libc_pthread_create.find();
  libc_dlclose.find();
}

// A thread that asks for a small stack has no room to spare for the shim's frames, and gets that on
// top. The copy shares what the original points to, and so is not destroyed.
const pthread_attr_t* with_room_for_shim(const pthread_attr_t* attributes, pthread_attr_t& copy) {
  constexpr std::size_t kShimStackBytes = std::size_t{64} << 10;
  void* lowest = nullptr;
  std::size_t bytes = 0;
  if (attributes == nullptr || pthread_attr_getstack(attributes, &lowest, &bytes) != 0)
    return attributes;
  const bool is_supplied = reinterpret_cast<std::uintptr_t>(lowest) + bytes != 0;
  if (is_supplied || bytes == 0 || bytes >= 4 * kShimStackBytes) return attributes;
  copy = *attributes;
  pthread_attr_setstacksize(&copy, bytes + kShimStackBytes);
  return &copy;
}

void describe_devices(Recorder& recorder) {
  int count = 0;
  device_count(&count);
  for (int device = 0; device < count; ++device) {
    std::array<char, 256> name{};
    device_name(name.data(), name.size() - 1, device);
    const auto attribute = [&](CUdevice_attribute which) {
      int value = 0;
      device_attribute(&value, which, device);
      return static_cast<std::uint64_t>(value);
    };
    std::size_t memory_bytes = 0;
    device_memory(&memory_bytes, device);
    // The clock is in kilohertz and the bus in bits, and each cycle makes two transfers.
    const std::uint64_t rate = attribute(CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE) * 1000 * 2 *
                               attribute(CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH) / 8;
    recorder.write(trace::Device{device, name.data(), attribute(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE),
                                 memory_bytes, rate});
  }
}

void report_if_replaced(Recorder& recorder, const char* symbol, const void* definition) {
  const std::optional<LoadedModule> module = module_at(definition);
  // Sanitizers wrap the clocks too, and change nothing. A variable only shares the name.
  if (!module || !module->is_code || module->path.starts_with("linux-vdso") ||
      trace::module_role(module->path) != trace::ModuleRole::user) {
    return;
  }
  const std::string owner(module->path.empty() ? "the program" : module->path);
  recorder.notice(trace::NoticeKind::symbol_overridden, 0,
                  std::string(symbol) + " is replaced by " + owner);
}

void check_timer_symbols(Recorder& recorder) {
  // The shim hooks these, so a replacement stands before it or behind it.
  for (const char* const symbol : {"clock_gettime", "gettimeofday", "clock", "timespec_get",
                                   "cuEventElapsedTime", "cuEventElapsedTime_v2"}) {
    report_if_replaced(recorder, symbol, find_symbol(RTLD_DEFAULT, symbol));
    report_if_replaced(recorder, symbol, find_symbol(RTLD_NEXT, symbol));
  }
  // A program may link these statically: only a definition that hides another replaces it.
  for (const char* const symbol :
       {"cudaEventElapsedTime", "omp_get_wtime", "_ZNSt6chrono3_V212steady_clock3nowEv",
        "_ZNSt6chrono3_V212system_clock3nowEv"}) {
    void* const first = find_symbol(RTLD_DEFAULT, symbol);
    void* const next = find_symbol(RTLD_NEXT, symbol);
    if (next != nullptr && next != first) report_if_replaced(recorder, symbol, first);
  }
}

}  // namespace

void on_driver_start(Recorder& recorder) {
  if (recorder.process.driver_started.exchange(true)) return;
  const Uncancellable uncancellable;
  int version = 0;
  driver_version(&version);
  recorder.notice(trace::NoticeKind::driver_started, static_cast<std::uint64_t>(version));
  describe_devices(recorder);
  write_early_reads(recorder);
  recorder.process.output.open(recorder.process.output_path);
  if (const char* const blocking = std::getenv("CUDA_LAUNCH_BLOCKING");
      blocking != nullptr && std::strtol(blocking, nullptr, 10) == 1) {
    recorder.notice(trace::NoticeKind::launch_blocking);
  }
  if (!can_unwind()) {
    recorder.notice(trace::NoticeKind::stacks_missing, 0, "libunwind.so.8 could not be loaded");
  }
  attach_to_python(recorder);
  ++unload_epoch;  // another thread may have classified the interpreter's code meanwhile
  check_timer_symbols(recorder);
  if (std::getenv(trace::kLightVariable) == nullptr && cupti::start(version))
    serve_flush_requests(cupti::flush_from_outside);
  if (plan().finds_clock_kernels && !cupti::is_taken_by_program()) cupti::watch_modules(version);
  // Registered after CUPTI's own handler, so it runs before that one.
  on_exit(exit_with, nullptr);
  std::at_quick_exit(close_log);
}

// `gate`'s workers start without CUPTI, and call this once they want device times.
GAIA_EXPORT int collect_activity() asm("gaia_trace_collect_activity");
int collect_activity() {
  CUresult result = CUDA_ERROR_NOT_INITIALIZED;
  with_recorder([&](Recorder& /*recorder*/) {
    int version = 0;
    result = driver_version(&version);
    if (result == CUDA_SUCCESS) cupti::start(version);
  });
  return result;
}

GAIA_EXPORT int hooked_pthread_create(pthread_t* thread, const pthread_attr_t* attributes,
                                      void* (*run)(void*), void* data) asm("pthread_create");
int hooked_pthread_create(pthread_t* thread, const pthread_attr_t* attributes, void* (*run)(void*),
                          void* data) {
  pthread_attr_t roomier;
  attributes = with_room_for_shim(attributes, roomier);
  if (!driver_started()) return libc_pthread_create(thread, attributes, run, data);
  const Entered entered;
  Recorder* const recorder = entered.recorder();
  // Stamped first, so that it precedes every call of the new thread.
  trace::CallHeader header;
  if (recorder != nullptr) shielded(*recorder, [&] { header = recorder->instant_header(); });
  const int error = libc_pthread_create(thread, attributes, run, data);
  if (error == 0 && recorder != nullptr) {
    shielded(*recorder, [&] { recorder->write_call(header, trace::ThreadSpawn{*thread}); });
  }
  return error;
}

GAIA_EXPORT int hooked_dlclose(void* library) asm("dlclose");
int hooked_dlclose(void* library) {
  const int result = libc_dlclose(library);
  ++unload_epoch;
  return result;
}

}  // namespace gaia::shim
