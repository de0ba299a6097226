// The memset family.
#include "tests/fake_driver/device.h"
#include "tests/fake_driver/driver.h"

using namespace fake;

namespace {

template <typename Element>
CUresult fill(CUdeviceptr target, std::size_t pitch, Element value, std::size_t width,
              std::size_t height, CUstream stream) {
  return entry_point([&] {
    submit(stream, Fill{{target, pitch, value, sizeof value, width, height}});
  });
}

}  // namespace

CUresult cuMemsetD8_v2(CUdeviceptr target, unsigned char value, std::size_t count) {
  return fill(target, 0, value, count, 1, nullptr);
}

CUresult cuMemsetD8Async(CUdeviceptr target, unsigned char value, std::size_t count,
                         CUstream stream) {
  return fill(target, 0, value, count, 1, stream);
}

CUresult cuMemsetD2D8_v2(CUdeviceptr target, std::size_t pitch, unsigned char value,
                         std::size_t width, std::size_t height) {
  return fill(target, pitch, value, width, height, nullptr);
}

CUresult cuMemsetD2D8Async(CUdeviceptr target, std::size_t pitch, unsigned char value,
                           std::size_t width, std::size_t height, CUstream stream) {
  return fill(target, pitch, value, width, height, stream);
}

CUresult cuMemsetD16_v2(CUdeviceptr target, unsigned short value, std::size_t count) {
  return fill(target, 0, value, count, 1, nullptr);
}

CUresult cuMemsetD16Async(CUdeviceptr target, unsigned short value, std::size_t count,
                          CUstream stream) {
  return fill(target, 0, value, count, 1, stream);
}

CUresult cuMemsetD2D16_v2(CUdeviceptr target, std::size_t pitch, unsigned short value,
                          std::size_t width, std::size_t height) {
  return fill(target, pitch, value, width, height, nullptr);
}

CUresult cuMemsetD2D16Async(CUdeviceptr target, std::size_t pitch, unsigned short value,
                            std::size_t width, std::size_t height, CUstream stream) {
  return fill(target, pitch, value, width, height, stream);
}

CUresult cuMemsetD32_v2(CUdeviceptr target, unsigned value, std::size_t count) {
  return fill(target, 0, value, count, 1, nullptr);
}

CUresult cuMemsetD32Async(CUdeviceptr target, unsigned value, std::size_t count, CUstream stream) {
  return fill(target, 0, value, count, 1, stream);
}

CUresult cuMemsetD2D32_v2(CUdeviceptr target, std::size_t pitch, unsigned value, std::size_t width,
                          std::size_t height) {
  return fill(target, pitch, value, width, height, nullptr);
}

CUresult cuMemsetD2D32Async(CUdeviceptr target, std::size_t pitch, unsigned value,
                            std::size_t width, std::size_t height, CUstream stream) {
  return fill(target, pitch, value, width, height, stream);
}
