#pragma once

#include <span>

#include "tests/fake_driver/objects.h"

namespace fake {

CUgraphNode add_node(CUgraph_st& graph, std::span<const CUgraphNode> dependencies,
                     const Operation& operation);

}  // namespace fake
