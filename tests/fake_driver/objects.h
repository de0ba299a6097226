// The objects behind CUDA's opaque handles, and the operations that streams and graphs hold.
#pragma once

#include <cuda.h>

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace fake {

// Every kernel takes these two parameters, whatever its module's image holds.
struct KernelArguments {
  CUdeviceptr buffer = 0;
  int count = 0;
};

struct Kernel {
  CUfunction function = nullptr;
  std::array<unsigned, 3> grid{1, 1, 1};
  std::array<unsigned, 3> block{1, 1, 1};
  KernelArguments arguments;
};

struct Copy {
  CUDA_MEMCPY3D shape;
};

struct Fill {
  CUDA_MEMSET_NODE_PARAMS shape;
};

struct HostCall {
  CUDA_HOST_NODE_PARAMS target;
};

struct EventRecord {
  CUevent event;
};

struct EventWait {
  CUevent event;
};

struct ChildGraph {
  CUgraph graph;
};

struct Empty {};

using Operation =
    std::variant<Empty, Kernel, Copy, Fill, HostCall, EventRecord, EventWait, ChildGraph>;

// How far a capture has got on one stream, or had got when an event was recorded.
struct CapturePoint {
  CUgraph graph = nullptr;
  std::vector<CUgraphNode> frontier;
};

}  // namespace fake

struct CUctx_st {
  CUdevice device = 0;
  std::uint32_t id = 0;
  CUstream legacy_stream = nullptr;
};

struct CUstream_st {
  CUcontext context = nullptr;
  std::uint32_t id = 0;
  unsigned flags = 0;
  int priority = 0;
  fake::CapturePoint capture;
};

struct CUevent_st {
  CUcontext context = nullptr;
  unsigned flags = 0;
  std::optional<std::uint64_t> recorded_ns;
  fake::CapturePoint capture;
};

struct CUmod_st {};
struct CUlib_st {};

struct CUfunc_st {
  std::string name;
  // Launches accept a CUkernel in place of a CUfunction; the cuFunc* queries do not.
  bool is_library_kernel = false;
};

struct CUgraphNode_st {
  fake::Operation operation;
  std::vector<CUgraphNode> dependencies;
  std::array<void*, 2> argument_addresses{};  // Lent out by cuGraphKernelNodeGetParams.
};

struct CUgraph_st {
  std::vector<CUgraphNode> nodes;  // A node comes after its dependencies.
  CUstream capture_origin = nullptr;
};

struct CUgraphExec_st {
  struct Step {
    CUgraphNode source;
    fake::Operation operation;
  };

  std::uint32_t id = 0;
  std::vector<Step> steps;  // Child graphs are flattened.
};
