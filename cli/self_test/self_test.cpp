// The benchmark that `gaia-trace doctor` traces: a side stream that joins the timed one, and waits
// for it first only in the honest twin. It finds the driver when it runs, and brings its own PTX.
//
//   self-test honest|missing-wait
#include <cuda.h>
#include <dlfcn.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <string_view>

namespace {

constexpr int kWindows = 5;
constexpr unsigned kBlocks = 256;
constexpr unsigned kThreads = 256;

// Each thread stores `value` at its own index.
constexpr const char* kPtx = R"(
.version 6.0
.target sm_52
.address_size 64
.visible .entry fill(.param .u64 buffer, .param .u32 value) {
  .reg .u32 %block, %width, %index, %stored;
  .reg .u64 %address;
  mov.u32 %block, %ctaid.x;
  mov.u32 %width, %ntid.x;
  mov.u32 %index, %tid.x;
  mad.lo.u32 %index, %block, %width, %index;
  ld.param.u64 %address, [buffer];
  ld.param.u32 %stored, [value];
  mad.wide.u32 %address, %index, 4, %address;
  st.u32 [%address], %stored;
  ret;
}
)";

[[noreturn]] void fail(const char* what, int result) {
  std::fprintf(stderr, "%s failed with error %d\n", what, result);
  std::exit(EXIT_FAILURE);
}

template <class... Args>
void call(const char* name, Args... args) {
  static void* const driver = dlopen("libcuda.so.1", RTLD_LAZY);
  void* const function = driver != nullptr ? dlsym(driver, name) : nullptr;
  if (function == nullptr) fail(name, CUDA_ERROR_NOT_FOUND);
  const CUresult result = reinterpret_cast<CUresult (*)(Args...)>(function)(args...);
  if (result != CUDA_SUCCESS) fail(name, result);
}

void order(CUstream leader, CUstream follower, CUevent event) {
  call("cuEventRecord", event, leader);
  call("cuStreamWaitEvent", follower, event, 0U);
}

}  // namespace

int main(int argc, char** argv) {
  const bool is_honest = argc > 1 && std::string_view(argv[1]) == "honest";
  CUcontext context = nullptr;
  CUmodule module = nullptr;
  CUfunction kernel = nullptr;
  CUstream timed = nullptr;
  CUstream side = nullptr;
  CUevent start = nullptr;
  CUevent stop = nullptr;
  CUevent reached = nullptr;
  CUdeviceptr buffer = 0;
  call("cuInit", 0U);
  call("cuDevicePrimaryCtxRetain", &context, CUdevice{0});
  call("cuCtxSetCurrent", context);
  call("cuModuleLoadData", &module, kPtx);
  call("cuModuleGetFunction", &kernel, module, "fill");
  call("cuMemAlloc_v2", &buffer, std::size_t{kBlocks} * kThreads * sizeof(int));
  for (CUstream* const stream : {&timed, &side})
    call("cuStreamCreate", stream, unsigned{CU_STREAM_NON_BLOCKING});
  for (CUevent* const event : {&start, &stop, &reached}) call("cuEventCreate", event, 0U);

  int value = 1;
  std::array<void*, 2> arguments{&buffer, &value};
  for (int i = 0; i < kWindows; ++i) {
    call("cuMemsetD32Async", buffer, 0U, std::size_t{kBlocks} * kThreads, timed);
    call("cuEventRecord", start, timed);
    if (is_honest) order(timed, side, reached);
    call("cuLaunchKernel", kernel, kBlocks, 1U, 1U, kThreads, 1U, 1U, 0U, side, arguments.data(),
         static_cast<void**>(nullptr));
    order(side, timed, reached);
    call("cuEventRecord", stop, timed);
    call("cuEventSynchronize", stop);
    float milliseconds = 0;
    call("cuEventElapsedTime", &milliseconds, start, stop);
  }
}
