#include "shim/hooks/blocking_copies.h"

#include <algorithm>
#include <initializer_list>
#include <set>

namespace gaia::shim {
namespace {

constinit DriverFunction<unsigned*> context_flags("cuCtxGetFlags");
constinit DriverFunction<void*, CUpointer_attribute, CUdeviceptr> pointer_attribute(
    "cuPointerGetAttribute");

bool context_synchronizes() {
  unsigned flags = 0;
  return context_flags(&flags) == CUDA_SUCCESS && (flags & CU_CTX_SYNC_MEMOPS) != 0;
}

bool memory_synchronizes(trace::Address address) {
  unsigned set = 0;
  return some_memory_synchronizes && address != 0 &&
         pointer_attribute(&set, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, address) == CUDA_SUCCESS &&
         set != 0;
}

void record_wait_if_forced(Call& call, std::initializer_list<trace::Address> addresses) {
  if (!context_synchronizes() && std::ranges::none_of(addresses, memory_synchronizes)) return;
  // Stamped at the exit, since a wait covers only the calls that had returned when it began.
  trace::CallHeader header = call.header();
  header.entry += std::exchange(header.span, 0);
  header.cpu_ns = 0;
  call.recorder().write_call(header,
                             trace::Synchronize{trace::ObjectKind::stream, call.stream(nullptr)});
}

}  // namespace

void record_forced_wait(Call& call, const trace::Copy& copy) {
  if (copy.bytes != 0 && copy.to_memory == trace::Memory::device &&
      copy.from_memory == trace::Memory::device) {
    record_wait_if_forced(call, {copy.to, copy.from});
  }
}

void record_forced_wait(Call& call, const trace::Fill& fill) {
  if (fill.bytes != 0 && fill.memory == trace::Memory::device) {
    record_wait_if_forced(call, {fill.to});
  }
}

void record_peer_barrier(Call& call, CUcontext to, CUcontext from) {
  std::set contexts{call.context(), handle_of(to), handle_of(from)};
  contexts.erase(0);
  if (contexts.size() < 2) return;
  trace::CallHeader header = call.header();
  header.cpu_ns = 0;
  for (const trace::Handle context : contexts) {
    header.context = context;
    call.recorder().write_call(header, trace::ExternalWait{call.stream(nullptr)});
  }
}

}  // namespace gaia::shim
