// A benchmark for programs that link no CUDA library and look every entry point up by name.
#pragma once

#include <cudaTypedefs.h>
#include <dlfcn.h>

#include <array>
#include <functional>

#include "tests/programs/common/program.h"

struct Lookup {
  int version;  // The CUDA version whose ABIs `find` returns.
  // Takes the name that cuGetProcAddress knows, and the suffix of the ABI's exported name.
  std::function<void*(const char* name, const char* suffix)> find;

  template <typename... Arguments>
  void call(const char* name, const char* suffix, Arguments... arguments) const {
    void* function = find(name, suffix);
    expect(function != nullptr, name);
    check(reinterpret_cast<CUresult (*)(Arguments...)>(function)(arguments...));
  }
};

inline void* open_driver(int scope = RTLD_LOCAL) {
  void* driver = dlopen("libcuda.so.1", RTLD_NOW | scope);
  expect(driver != nullptr, "no CUDA driver");
  return driver;
}

inline Lookup through_proc_address(PFN_cuGetProcAddress_v12000 get, int version, cuuint64_t flags) {
  expect(get != nullptr, "cuGetProcAddress");
  return {version, [=](const char* name, const char* /*suffix*/) {
            void* function = nullptr;
            check(get(name, &function, version, flags, nullptr));
            return function;
          }};
}

inline CUcontext create_context(const Lookup& cuda) {
  CUcontext context = nullptr;
  if (cuda.version >= 12050) {
    cuda.call("cuCtxCreate", "_v4", &context, nullptr, 0U, 0);
  } else if (cuda.version >= 11040) {
    cuda.call("cuCtxCreate", "_v3", &context, nullptr, 0, 0U, 0);
  } else {
    cuda.call("cuCtxCreate", "_v2", &context, 0U, 0);
  }
  return context;
}

// Times a kernel on stream handle 0, with the marks on a stream that has the given flags.
inline void time_default_stream(const Lookup& cuda, unsigned timer_flags) {
  cuda.call("cuInit", "", 0U);
  CUcontext context = create_context(cuda);
  CUmodule module = nullptr;
  CUfunction kernel = nullptr;
  CUstream timer = nullptr;
  CUevent start = nullptr;
  CUevent stop = nullptr;
  CUdeviceptr buffer = 0;
  int count = 1;
  std::array<void*, 2> arguments{&buffer, &count};
  cuda.call("cuModuleLoadData", "", &module, "");
  cuda.call("cuModuleGetFunction", "", &kernel, module, "timed_kernel");
  cuda.call("cuMemAlloc", "_v2", &buffer, sizeof count);
  cuda.call("cuStreamCreate", "", &timer, timer_flags);
  cuda.call("cuEventCreate", "", &start, 0U);
  cuda.call("cuEventCreate", "", &stop, 0U);
  for (int i = 0; i < 3; ++i) {
    cuda.call("cuEventRecord", "", start, timer);
    cuda.call("cuLaunchKernel", "", kernel, 1U, 1U, 1U, 32U, 1U, 1U, 0U, nullptr, arguments.data(),
              nullptr);
    cuda.call("cuEventRecord", "", stop, timer);
    if (cuda.version >= 13000) {
      cuda.call("cuCtxSynchronize", "_v2", context);
    } else {
      cuda.call("cuCtxSynchronize", "");
    }
    float milliseconds = 0;
    cuda.call("cuEventElapsedTime", cuda.version >= 12080 ? "_v2" : "", &milliseconds, start, stop);
  }
}
