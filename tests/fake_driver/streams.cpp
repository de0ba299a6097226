#include "tests/fake_driver/streams.h"

#include <unistd.h>

#include <algorithm>
#include <map>
#include <utility>

#include "tests/fake_driver/contexts.h"
#include "tests/fake_driver/controls.h"
#include "tests/fake_driver/handles.h"

namespace fake {
namespace {

constexpr int kHighestPriority = -5;

thread_local bool zero_is_per_thread = false;
thread_local bool next_query_fails = false;

CUstream_st& per_thread_stream() {
  using StreamByContextAndThread = std::map<std::pair<std::uint32_t, pid_t>, CUstream>;
  CUctx_st& context = current_context();
  CUstream& stream = global<StreamByContextAndThread>()[{context.id, gettid()}];
  if (stream == nullptr) stream = create_stream(&context, CU_STREAM_DEFAULT, 0);
  return *stream;
}

}  // namespace

PerThreadDefault::PerThreadDefault() { zero_is_per_thread = true; }
PerThreadDefault::~PerThreadDefault() { zero_is_per_thread = false; }

CUstream create_stream(CUcontext context, unsigned flags, int priority) {
  static std::uint32_t last_id = 0;
  return create(CUstream_st{.context = context,
                            .id = ++last_id,
                            .flags = flags,
                            .priority = std::clamp(priority, kHighestPriority, 0),
                            .capture = {}});
}

CUstream_st& resolve(CUstream handle) {
  if (handle == nullptr) handle = zero_is_per_thread ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
  if (handle == CU_STREAM_LEGACY) return *current_context().legacy_stream;
  if (handle == CU_STREAM_PER_THREAD) return per_thread_stream();
  return checked(handle);
}

void require_not_capturing(const CUstream_st& stream) {
  require(stream.capture.graph == nullptr, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
}

void require_ready() { require(!std::exchange(next_query_fails, false), CUDA_ERROR_NOT_READY); }

}  // namespace fake

using namespace fake;

void fake_cuda_report_not_ready_once() { next_query_fails = true; }

CUresult cuCtxGetStreamPriorityRange(int* least, int* greatest) {
  return entry_point([&] {
    if (least != nullptr) *least = 0;
    if (greatest != nullptr) *greatest = kHighestPriority;
  });
}

CUresult cuStreamCreateWithPriority(CUstream* stream, unsigned flags, int priority) {
  return entry_point([&] { *stream = create_stream(&current_context(), flags, priority); });
}

CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
  return cuStreamCreateWithPriority(stream, flags, 0);
}

CUresult cuStreamDestroy_v2(CUstream stream) { return destroy(stream); }

CUresult cuStreamGetFlags(CUstream stream, unsigned* flags) {
  return entry_point([&] { *flags = resolve(stream).flags; });
}

CUresult cuStreamGetPriority(CUstream stream, int* priority) {
  return entry_point([&] { *priority = resolve(stream).priority; });
}

CUresult cuStreamGetId(CUstream stream, unsigned long long* id) {
  return entry_point([&] { *id = resolve(stream).id; });
}

CUresult cuStreamGetCtx(CUstream stream, CUcontext* context) {
  return entry_point([&] { *context = resolve(stream).context; });
}

CUresult cuStreamGetCtx_v2(CUstream stream, CUcontext* context, CUgreenCtx* green_context) {
  if (green_context != nullptr) *green_context = nullptr;
  return cuStreamGetCtx(stream, context);
}

CUresult cuStreamSynchronize(CUstream stream) {
  return entry_point([&] {
    ++tally.host_syncs;
    require_not_capturing(resolve(stream));
  });
}

CUresult cuStreamQuery(CUstream stream) {
  return entry_point([&] {
    require_not_capturing(resolve(stream));
    require_ready();
  });
}
