#pragma once

#include "tests/fake_driver/objects.h"

namespace fake {

// While one exists, handle 0 means this thread's own default stream instead of the legacy one.
class PerThreadDefault {
 public:
  PerThreadDefault();
  ~PerThreadDefault();
  PerThreadDefault(const PerThreadDefault&) = delete;
  PerThreadDefault& operator=(const PerThreadDefault&) = delete;
};

CUstream create_stream(CUcontext context, unsigned flags, int priority);

// The stream that a handle stands for, the three special handles included.
CUstream_st& resolve(CUstream handle);

void require_not_capturing(const CUstream_st& stream);

// Ends a stream or event query with CUDA_ERROR_NOT_READY if the program asked for that.
void require_ready();

}  // namespace fake
