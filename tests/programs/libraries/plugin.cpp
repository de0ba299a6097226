// A benchmark in a library that links the driver, and also fetches from it as the runtime does.
#include <dlfcn.h>

#include <ctime>

#include "tests/programs/common/gpu.h"

extern "C" void run(bool honest) {
  Bench bench;
  const auto synchronize =
      reinterpret_cast<CUresult (*)()>(dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuCtxSynchronize"));
  timespec time{};
  for (int i = 0; i < kWindows; ++i) {
    clock_gettime(CLOCK_MONOTONIC, &time);
    bench.work.launch(nullptr);
    if (honest) check(synchronize());
    clock_gettime(CLOCK_MONOTONIC, &time);
  }
  check(cuCtxSynchronize());
}
