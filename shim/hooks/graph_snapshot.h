#pragma once

#include <cuda.h>

#include <optional>
#include <vector>

#include "shim/os/driver.h"
#include "shim/record/recorder.h"

namespace gaia::shim {

// The graph's nodes in the driver's order, or nothing where the driver would not list them, or one
// is of an unknown type.
std::optional<std::vector<trace::GraphNode>> snapshot_graph(CUgraph graph, Recorder& recorder);

template <class Parameters>
trace::Launch kernel_node(const Parameters& node, Recorder& recorder) {
  trace::Launch launch{.grid = {node.gridDimX, node.gridDimY, node.gridDimZ},
                       .block = {node.blockDimX, node.blockDimY, node.blockDimZ},
                       .shared_bytes = node.sharedMemBytes};
  CUfunction function = node.func;
  if constexpr (requires { node.kern; }) {
    if (function == nullptr) function = reinterpret_cast<CUfunction>(node.kern);
  }
  recorder.kernels.describe(function, node.kernelParams, node.extra, recorder, launch);
  return launch;
}

template <class Parameters>
trace::Fill fill_node(const Parameters& node) {
  return {0, node.dst, node.elementSize * node.width * node.height, trace::Memory::device, true};
}

}  // namespace gaia::shim
