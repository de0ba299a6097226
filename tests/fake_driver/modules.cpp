// Modules and libraries hold a kernel of whatever name is asked for.
#include <cstddef>

#include "tests/fake_driver/contexts.h"
#include "tests/fake_driver/handles.h"

using namespace fake;

namespace {

CUfunc_st& function_of(CUfunction handle) {
  require(!checked(handle).is_library_kernel, CUDA_ERROR_INVALID_HANDLE);
  return *handle;
}

CUfunc_st& function_of(CUkernel handle) {
  CUfunc_st& function = checked(reinterpret_cast<CUfunction>(handle));
  require(function.is_library_kernel, CUDA_ERROR_INVALID_HANDLE);
  return function;
}

template <typename Handle>
CUresult get_parameter(Handle handle, std::size_t index, std::size_t* offset, std::size_t* size) {
  return entry_point([&] {
    function_of(handle);
    require(index < 2);
    *offset = index == 0 ? offsetof(KernelArguments, buffer) : offsetof(KernelArguments, count);
    if (size != nullptr) *size = index == 0 ? sizeof(CUdeviceptr) : sizeof(int);
  });
}

}  // namespace

CUresult cuModuleLoadData(CUmodule* module, const void* /*image*/) {
  return entry_point([&] {
    current_context();
    *module = create(CUmod_st{});
  });
}

CUresult cuModuleUnload(CUmodule module) { return destroy(module); }

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  return entry_point([&] {
    checked(module);
    *function = create(CUfunc_st{.name = name});
  });
}

CUresult cuFuncGetName(const char** name, CUfunction function) {
  return entry_point([&] { *name = function_of(function).name.c_str(); });
}

CUresult cuFuncGetParamInfo(CUfunction function, std::size_t index, std::size_t* offset,
                            std::size_t* size) {
  return get_parameter(function, index, offset, size);
}

CUresult cuLibraryLoadData(CUlibrary* library, const void* /*image*/, CUjit_option* /*jit_options*/,
                           void** /*jit_values*/, unsigned /*jit_count*/,
                           CUlibraryOption* /*options*/, void** /*values*/, unsigned /*count*/) {
  return entry_point([&] { *library = create(CUlib_st{}); });
}

CUresult cuLibraryGetKernel(CUkernel* kernel, CUlibrary library, const char* name) {
  return entry_point([&] {
    checked(library);
    *kernel =
        reinterpret_cast<CUkernel>(create(CUfunc_st{.name = name, .is_library_kernel = true}));
  });
}

CUresult cuKernelGetFunction(CUfunction* function, CUkernel kernel) {
  return entry_point([&] { *function = create(CUfunc_st{.name = function_of(kernel).name}); });
}

CUresult cuKernelGetName(const char** name, CUkernel kernel) {
  return entry_point([&] { *name = function_of(kernel).name.c_str(); });
}

CUresult cuKernelGetParamInfo(CUkernel kernel, std::size_t index, std::size_t* offset,
                              std::size_t* size) {
  return get_parameter(kernel, index, offset, size);
}
