// A kernel's name, and the buffers that a launch hands to it.
#pragma once

#include <cuda.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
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

  struct Recent {
    CUfunction function = nullptr;
    trace::TextId name{};
    std::span<const std::size_t> parameter_sizes;
  };

  const Recent& find(CUfunction function, Recorder& recorder);
  const Kernel& look_up(CUfunction function, Recorder& recorder);

  // Direct-mapped. Between two launches a framework evicts the map, which would then miss thrice.
  std::array<Recent, 256> recent_{};
  std::unordered_map<CUfunction, Kernel> kernels_;
  std::uint32_t epoch_ = 0;
};

}  // namespace gaia::shim
