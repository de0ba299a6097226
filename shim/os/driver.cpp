#include "shim/os/driver.h"

#include <array>

#include "shim/os/loader.h"

namespace gaia::shim {
namespace {

constinit DriverFunction<unsigned, CUpointer_attribute*, void**, CUdeviceptr> pointer_attributes(
    "cuPointerGetAttributes");

}  // namespace

void* driver_symbol(const char* symbol) {
  static constinit std::atomic<void*> library{nullptr};
  if (library == nullptr) library = open_library("libcuda.so.1", 0);
  return library == nullptr ? nullptr : find_symbol(library, symbol);
}

trace::Memory memory_at(trace::Address address, trace::Memory unknown) {
  unsigned type = 0;
  unsigned managed = 0;
  std::array attributes{CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED};
  std::array<void*, 2> values{&type, &managed};
  if (pointer_attributes(2, attributes.data(), values.data(), address) != CUDA_SUCCESS) {
    return unknown;
  }
  if (managed != 0) return trace::Memory::managed;
  if (type == CU_MEMORYTYPE_HOST) return trace::Memory::pinned;
  return type == CU_MEMORYTYPE_DEVICE ? trace::Memory::device : unknown;
}

}  // namespace gaia::shim
