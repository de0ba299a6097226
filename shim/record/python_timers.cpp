// `time.perf_counter` and the interpreter's locks read the same clock through the same native
// frames, and release builds have no symbols to tell them by. So the `time` module's method table
// is pointed at wrappers that raise a flag. Function objects made earlier share that table.
#include <dlfcn.h>

#include <array>
#include <atomic>
#include <string_view>
#include <utility>

#include "shim/os/loader.h"
#include "shim/record/python.h"
#include "shim/record/python_layout.h"

namespace gaia::shim {
namespace {

using Method = void* (*)(void* module, void* argument);

// Both are part of CPython's stable ABI.
struct MethodDefinition {
  const char* name;
  Method method;
  int flags;
  const char* documentation;
};
struct BuiltinModule {
  const char* name;
  void* (*initialize)();
};

constexpr int kFlagsOfTwoArgumentMethods = 0x1 | 0x4 | 0x8;  // METH_VARARGS, METH_NOARGS, METH_O

constexpr auto kTimers = std::to_array<std::string_view>(
    {"perf_counter", "perf_counter_ns", "monotonic", "monotonic_ns", "time", "time_ns",
     "process_time", "process_time_ns", "thread_time", "thread_time_ns", "clock_gettime",
     "clock_gettime_ns"});

constinit std::array<Method, kTimers.size()> originals{};
constinit std::atomic<bool> are_watched{false};
constinit thread_local bool inside_timer = false;

template <std::size_t Index>
void* watched(void* module, void* argument) {
  inside_timer = true;
  void* const result = originals[Index](module, argument);
  inside_timer = false;
  return result;
}

constexpr auto kWrappers = []<std::size_t... Index>(std::index_sequence<Index...>) {
  return std::array<Method, sizeof...(Index)>{watched<Index>...};
}
(std::make_index_sequence<kTimers.size()>());

MethodDefinition* time_methods(const PythonLayout& layout) {
  const auto* const table =
      static_cast<BuiltinModule**>(find_symbol(RTLD_DEFAULT, "PyImport_Inittab"));
  if (table == nullptr) return nullptr;
  for (const BuiltinModule* module = *table; module->name != nullptr; ++module) {
    // Start-up has imported `time`, so this only returns the module's static definition.
    if (std::string_view(module->name) == "time") {
      return peek<MethodDefinition*>(module->initialize(), layout.module_methods);
    }
  }
  return nullptr;
}

}  // namespace

bool inside_python_timer() { return inside_timer; }

bool watches_python_timers() { return are_watched.load(std::memory_order_relaxed); }

void watch_python_timers_early() {
  static constinit std::atomic<bool> is_settled{false};
  if (is_settled) return;
  const auto version_of = find_function<const char* (*)()>(RTLD_DEFAULT, "Py_GetVersion");
  const auto is_initialized = find_function<int (*)()>(RTLD_DEFAULT, "Py_IsInitialized");
  const bool is_python = version_of != nullptr && is_initialized != nullptr;
  if ((is_python && is_initialized() == 0) || is_settled.exchange(true) || !is_python) return;
  if (const auto layout = find_python_layout(version_of())) watch_python_timers(*layout);
}

bool watch_python_timers(const PythonLayout& layout) {
  for (MethodDefinition* row = time_methods(layout); row != nullptr && row->name != nullptr;
       ++row) {
    for (std::size_t i = 0; i < kTimers.size(); ++i) {
      if (kTimers[i] != row->name || (row->flags & ~kFlagsOfTwoArgumentMethods) != 0 ||
          row->method == kWrappers[i]) {
        continue;
      }
      originals[i] = row->method;
      std::atomic_ref(row->method).store(kWrappers[i]);
    }
  }
  return are_watched = originals.front() != nullptr;
}

}  // namespace gaia::shim
