#include "analysis/wording/fixes.h"

#include <array>

namespace gaia::analysis {
namespace {

constexpr Fixes kDriverFixes{
    "cuEventRecord(ready, timed_stream) and cuStreamWaitEvent(stream, ready, 0) before the first "
    "launch",
    "cuEventRecord(done, stream) and cuStreamWaitEvent(timed_stream, done, 0) after the last "
    "launch",
    "cuCtxSynchronize()"};

constexpr Fixes kRuntimeFixes{
    "cudaEventRecord(ready, timed_stream) and cudaStreamWaitEvent(stream, ready) before the first "
    "launch",
    "cudaEventRecord(done, stream) and cudaStreamWaitEvent(timed_stream, done) after the last "
    "launch",
    "cudaDeviceSynchronize()"};

constexpr Fixes kPytorchFixes{
    "stream.wait_stream(torch.cuda.current_stream()) before the first launch, outside "
    "`with torch.cuda.stream(stream)`",
    "torch.cuda.current_stream().wait_stream(stream) after the last launch, outside "
    "`with torch.cuda.stream(stream)`",
    "torch.cuda.synchronize()"};

constexpr Fixes kCupyFixes{
    "stream.wait_event(cupy.cuda.get_current_stream().record()) before the first launch, outside "
    "`with stream`",
    "cupy.cuda.get_current_stream().wait_event(stream.record()) after the last launch, outside "
    "`with stream`",
    "cupy.cuda.Device().synchronize()"};

// JAX has no streams of its own to offer.
constexpr Fixes kJaxFixes{kRuntimeFixes.wait_for_start, kRuntimeFixes.join,
                          "jax.block_until_ready(result)"};

}  // namespace

const Fixes& fixes_in(Dialect dialect) {
  static constexpr std::array kByDialect{kDriverFixes, kRuntimeFixes, kPytorchFixes, kCupyFixes,
                                         kJaxFixes};
  return kByDialect.at(static_cast<std::size_t>(dialect));
}

}  // namespace gaia::analysis
