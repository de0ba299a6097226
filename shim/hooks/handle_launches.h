#pragma once

#include "shim/hooks/call.h"

namespace gaia::shim {

void launch_kernel(Attempt& call, CUfunction function, unsigned grid_x, unsigned grid_y,
                   unsigned grid_z, unsigned block_x, unsigned block_y, unsigned block_z,
                   unsigned shared_bytes, CUstream stream, void** parameters, void** extra);
void launch_cooperative_kernel(Attempt& call, CUfunction function, unsigned grid_x, unsigned grid_y,
                               unsigned grid_z, unsigned block_x, unsigned block_y,
                               unsigned block_z, unsigned shared_bytes, CUstream stream,
                               void** parameters);
void launch_kernel_ex(Attempt& call, const CUlaunchConfig* config, CUfunction function,
                      void** parameters, void** extra);

CUresult launch_host_function(Forward<CUstream, CUhostFn, void*> forward, CUstream stream,
                              CUhostFn function, void* data);
CUresult launch_host_function_v2(Forward<CUstream, CUhostFn, void*, unsigned> forward,
                                 CUstream stream, CUhostFn function, void* data, unsigned mode);
CUresult add_stream_callback(Forward<CUstream, CUstreamCallback, void*, unsigned> forward,
                             CUstream stream, CUstreamCallback function, void* data,
                             unsigned flags);

// Passes on as many words as the longest takes: an EGL frame, by value, fills eight on the stack.
inline void unmodelled(Call& call, Word /*1*/, Word /*2*/, Word /*3*/, Word /*4*/, Word /*5*/,
                       Word /*6*/, Word /*7*/, Word /*8*/, Word /*9*/, Word /*10*/, Word /*11*/,
                       Word /*12*/, Word /*13*/, Word /*14*/) {
  call.record(trace::Unmodelled{});
}

// The three encoders share their first four parameters and have at most sixteen. For the shorter
// ones the last words come from the caller's own frame, and the driver ignores them.
inline void tensor_map_encode(Call& /*call*/, const CUtensorMap* map, Word /*type*/, Word /*rank*/,
                              Word address, Word /*5*/, Word /*6*/, Word /*7*/, Word /*8*/,
                              Word /*9*/, Word /*10*/, Word /*11*/, Word /*12*/, Word /*13*/,
                              Word /*14*/, Word /*15*/, Word /*16*/) {
  remember_tensor_map(*map, address);
}

inline void tensor_map_replace_address(Call& /*call*/, const CUtensorMap* map, Word address) {
  remember_tensor_map(*map, address);
}

// It changes the bytes by which the map is known.
inline CUresult tensor_map_set_class(Forward<CUtensorMap*, Word, Word> forward, CUtensorMap* map,
                                     Word wanted, Word given) {
  const trace::Address address = map != nullptr ? address_in_tensor_map(map) : 0;
  const CUresult result = forward(map, wanted, given);
  if (result == CUDA_SUCCESS && address != 0) remember_tensor_map(*map, address);
  return result;
}

}  // namespace gaia::shim
