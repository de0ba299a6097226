// A kernel's name, and the buffers that a launch hands to it.
#pragma once

#include <cuda.h>

#include <cstddef>
#include <cstdint>
#include <unordered_map>
#include <vector>

#include "trace/actions.h"

namespace gaia::shim {

class Recorder;

// A tensor map hides its buffer's address, so each is remembered when it is encoded.
void remember_tensor_map(const CUtensorMap& map, trace::Address address);
// 0 where these bytes are no map that is remembered.
trace::Address address_in_tensor_map(const void* map);

class KernelCache {
 public:
  // Sets the launch's kernel and pointers. `function` may also be a CUkernel.
  void describe(CUfunction function, void** parameters, void** extra, Recorder& recorder,
                trace::Launch& launch);

 private:
  struct Kernel {
    trace::TextId name{};
    std::vector<std::size_t> parameter_sizes;
  };

  const Kernel& find(CUfunction function, Recorder& recorder);

  std::unordered_map<CUfunction, Kernel> kernels_;
  std::pair<CUfunction, const Kernel*> latest_;
  std::uint32_t epoch_ = 0;
};

}  // namespace gaia::shim
