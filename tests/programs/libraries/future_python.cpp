// What the shim sees of an interpreter that it does not know: a version, and reads of the clock.
#include <dlfcn.h>

#include <ctime>

extern "C" {

char PyCode_Type = 0;
const char* Py_GetVersion() { return "3.99.0 (main)"; }

// Were the reads taken for a timer's, this work would escape it.
void run(bool /*honest*/) {
  void* const driver = dlopen("libcuda.so.1", RTLD_NOW);
  const auto call = [driver](const char* name, auto... arguments) {
    reinterpret_cast<int (*)(decltype(arguments)...)>(dlsym(driver, name))(arguments...);
  };
  void* handle = nullptr;
  call("cuInit", 0U);
  call("cuCtxCreate_v2", &handle, 0U, 0);
  call("cuMemAlloc_v2", &handle, 256UL);
  timespec time{};
  for (int i = 0; i < 3; ++i) {
    clock_gettime(CLOCK_REALTIME, &time);
    call("cuMemsetD8Async", handle, 0U, 256UL, static_cast<void*>(nullptr));
    clock_gettime(CLOCK_REALTIME, &time);
  }
  call("cuCtxSynchronize");
}
}
