#include "tests/fake_driver/memory.h"

#include <cstdlib>
#include <cstring>
#include <map>

#include "tests/fake_driver/contexts.h"
#include "tests/fake_driver/driver.h"
#include "tests/fake_driver/streams.h"

using namespace fake;

namespace {

struct Allocation {
  CUdeviceptr base = 0;
  std::size_t size = 0;
  unsigned type = 0;  // A CUmemorytype, or zero for pageable memory.
  bool managed = false;
  CUcontext context = nullptr;
};

using Allocations = std::map<CUdeviceptr, Allocation>;

Allocation allocation_at(CUdeviceptr address) {
  const auto& allocations = global<Allocations>();
  const auto after = allocations.upper_bound(address);
  if (after == allocations.begin()) return {};
  const Allocation& candidate = std::prev(after)->second;
  return address < candidate.base + candidate.size ? candidate : Allocation{};
}

void label(CUdeviceptr base, std::size_t size, CUmemorytype type, bool managed = false) {
  global<Allocations>()[base] = {base, size, type, managed, &current_context()};
}

void unlabel(CUdeviceptr base) { require(global<Allocations>().erase(base) == 1); }

CUdeviceptr allocate(std::size_t size, CUmemorytype type, bool managed = false) {
  current_context();
  require(size > 0);
  const CUdeviceptr base = to_address(std::calloc(size, 1));
  require(base != 0, CUDA_ERROR_OUT_OF_MEMORY);
  label(base, size, type, managed);
  return base;
}

void release(CUdeviceptr base) {
  if (base == 0) return;
  unlabel(base);
  std::free(to_pointer(base));
}

template <typename Value>
void store(void* target, Value value) {
  std::memcpy(target, &value, sizeof(Value));
}

void read_attribute(CUpointer_attribute attribute, CUdeviceptr address, void* value) {
  const Allocation allocation = allocation_at(address);
  const bool on_host = allocation.type == CU_MEMORYTYPE_HOST || allocation.managed;
  switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT:
      return store(value, to_address(allocation.context));
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
      return store(value, allocation.type);
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
      return store(value, allocation.type != 0 ? address : 0);
    case CU_POINTER_ATTRIBUTE_HOST_POINTER:
      return store(value, on_host ? address : 0);
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
      return store(value, allocation.managed ? 1U : 0U);
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
      return store(value,
                   allocation.context != nullptr ? allocation.context->device : CU_DEVICE_INVALID);
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
      return store(value, allocation.base);
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
      return store(value, allocation.size);
    default:
      throw Refusal{CUDA_ERROR_INVALID_VALUE};
  }
}

}  // namespace

bool fake::is_device_memory(const void* pointer) {
  return allocation_at(to_address(pointer)).type == CU_MEMORYTYPE_DEVICE;
}

CUresult cuMemAlloc_v2(CUdeviceptr* address, std::size_t size) {
  return entry_point([&] { *address = allocate(size, CU_MEMORYTYPE_DEVICE); });
}

CUresult cuMemAllocManaged(CUdeviceptr* address, std::size_t size, unsigned /*flags*/) {
  return entry_point([&] { *address = allocate(size, CU_MEMORYTYPE_DEVICE, /*managed=*/true); });
}

CUresult cuMemAllocAsync(CUdeviceptr* address, std::size_t size, CUstream stream) {
  return entry_point([&] {
    require_not_capturing(resolve(stream));
    *address = allocate(size, CU_MEMORYTYPE_DEVICE);
  });
}

CUresult cuMemAllocHost_v2(void** pointer, std::size_t size) {
  return entry_point([&] { *pointer = to_pointer(allocate(size, CU_MEMORYTYPE_HOST)); });
}

CUresult cuMemHostAlloc(void** pointer, std::size_t size, unsigned /*flags*/) {
  return cuMemAllocHost_v2(pointer, size);
}

CUresult cuMemHostRegister_v2(void* pointer, std::size_t size, unsigned /*flags*/) {
  return entry_point([&] { label(to_address(pointer), size, CU_MEMORYTYPE_HOST); });
}

CUresult cuMemHostUnregister(void* pointer) {
  return entry_point([&] { unlabel(to_address(pointer)); });
}

CUresult cuMemFree_v2(CUdeviceptr address) {
  return entry_point([&] { release(address); });
}

CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream) {
  return entry_point([&] {
    require_not_capturing(resolve(stream));
    release(address);
  });
}

CUresult cuMemFreeHost(void* pointer) { return cuMemFree_v2(to_address(pointer)); }

// Unlike the plural form, this one refuses pageable memory.
CUresult cuPointerGetAttribute(void* value, CUpointer_attribute attribute, CUdeviceptr address) {
  return entry_point([&] {
    require(allocation_at(address).type != 0);
    read_attribute(attribute, address, value);
  });
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute* attributes, void** values,
                                CUdeviceptr address) {
  return entry_point([&] {
    for (unsigned i = 0; i < count; ++i) read_attribute(attributes[i], address, values[i]);
  });
}
