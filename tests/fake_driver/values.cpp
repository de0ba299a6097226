// Stream writes of, and waits on, a value in memory. A wait holds nothing up.
#include <cstring>

#include "tests/fake_driver/driver.h"
#include "tests/fake_driver/memory.h"
#include "tests/fake_driver/streams.h"

using namespace fake;

namespace {

template <typename Value>
CUresult write_value(CUstream stream, CUdeviceptr address, Value value) {
  return entry_point([&] {
    require_not_capturing(resolve(stream));
    std::memcpy(to_pointer(address), &value, sizeof value);
  });
}

CUresult wait_for_value(CUstream stream) {
  return entry_point([&] { require_not_capturing(resolve(stream)); });
}

CUresult apply(CUstream stream, const CUstreamBatchMemOpParams& step) {
  switch (step.operation) {
    case CU_STREAM_MEM_OP_WRITE_VALUE_32:
      return write_value(stream, step.writeValue.address, step.writeValue.value);
    case CU_STREAM_MEM_OP_WRITE_VALUE_64:
      return write_value(stream, step.writeValue.address, step.writeValue.value64);
    default:
      return wait_for_value(stream);
  }
}

}  // namespace

CUresult cuStreamWriteValue32(CUstream stream, CUdeviceptr address, cuuint32_t value,
                              unsigned /*flags*/) {
  return write_value(stream, address, value);
}

CUresult cuStreamWaitValue32(CUstream stream, CUdeviceptr /*address*/, cuuint32_t /*value*/,
                             unsigned /*flags*/) {
  return wait_for_value(stream);
}

CUresult cuStreamWriteValue32_v2(CUstream stream, CUdeviceptr address, cuuint32_t value,
                                 unsigned /*flags*/) {
  return write_value(stream, address, value);
}

CUresult cuStreamWaitValue32_v2(CUstream stream, CUdeviceptr /*address*/, cuuint32_t /*value*/,
                                unsigned /*flags*/) {
  return wait_for_value(stream);
}

CUresult cuStreamWriteValue64(CUstream stream, CUdeviceptr address, cuuint64_t value,
                              unsigned /*flags*/) {
  return write_value(stream, address, value);
}

CUresult cuStreamWaitValue64(CUstream stream, CUdeviceptr /*address*/, cuuint64_t /*value*/,
                             unsigned /*flags*/) {
  return wait_for_value(stream);
}

CUresult cuStreamWriteValue64_v2(CUstream stream, CUdeviceptr address, cuuint64_t value,
                                 unsigned /*flags*/) {
  return write_value(stream, address, value);
}

CUresult cuStreamWaitValue64_v2(CUstream stream, CUdeviceptr /*address*/, cuuint64_t /*value*/,
                                unsigned /*flags*/) {
  return wait_for_value(stream);
}

CUresult cuStreamBatchMemOp_v2(CUstream stream, unsigned count, CUstreamBatchMemOpParams* steps,
                               unsigned /*flags*/) {
  CUresult result = CUDA_SUCCESS;
  for (unsigned i = 0; i < count && result == CUDA_SUCCESS; ++i) result = apply(stream, steps[i]);
  return result;
}
