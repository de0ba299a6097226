// Device memory is host memory that the driver has labelled as such.
#pragma once

#include <cuda.h>

namespace fake {

inline void* to_pointer(CUdeviceptr address) { return reinterpret_cast<void*>(address); }

inline CUdeviceptr to_address(const void* pointer) {
  return reinterpret_cast<CUdeviceptr>(pointer);
}

bool is_device_memory(const void* pointer);

}  // namespace fake
