#include "analysis/wording/fixes.h"

#include <array>
#include <set>

#include "analysis/inference/autograd.h"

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

Dialect dialect_of(const Process& process, const Symbols& symbols, OpId op) {
  const auto is_framework = [](Dialect dialect) { return dialect >= Dialect::pytorch; };
  const CodeRoles roles(symbols);
  const trace::StackId stack = process.ops[op].origin.stack;
  const std::optional<BackwardCall> backward = BackwardCalls(process, symbols).behind(op);
  if (backward && !backward->frames.empty() &&
      backward->frames.front().kind == trace::FrameKind::python)
    return Dialect::pytorch;
  const Dialect own = roles.dialect(stack);
  const std::span<const trace::Frame> user = roles.from_user(stack);
  if (is_framework(own) || user.empty() || user.front().kind != trace::FrameKind::python ||
      roles.kernel_origin(stack) != KernelOrigin::vendor)
    return own;
  std::set<trace::StackId> seen;
  const auto dialect_at = [&](OpId other) {
    const trace::StackId its = process.ops[other].origin.stack;
    return seen.insert(its).second ? roles.dialect(its) : own;
  };
  for (OpId other = op; other-- > OpId{};) {
    if (const Dialect dialect = dialect_at(other); is_framework(dialect)) return dialect;
  }
  for (OpId other = op; other < process.ops.next_id(); ++other) {
    if (const Dialect dialect = dialect_at(other); is_framework(dialect)) return dialect;
  }
  return own;
}

const Fixes& fixes_in(Dialect dialect) {
  static constexpr std::array kByDialect{kDriverFixes, kRuntimeFixes, kPytorchFixes, kCupyFixes,
                                         kJaxFixes};
  return kByDialect.at(static_cast<std::size_t>(dialect));
}

}  // namespace gaia::analysis
