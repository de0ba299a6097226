#include "shim/experiments/stirrer.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <array>

#include "shim/experiments/stir_kernel.h"
#include "shim/os/driver.h"
#include "shim/record/recorder.h"

namespace gaia::shim {
namespace {

constinit DriverFunction<CUmodule*, const void*> load_module("cuModuleLoadData");
constinit DriverFunction<CUfunction*, CUmodule, const char*> module_function("cuModuleGetFunction");
constinit DriverFunction<std::size_t*, std::size_t*> memory_info("cuMemGetInfo_v2");
constinit DriverFunction<CUdeviceptr*, std::size_t> allocate_on_device("cuMemAlloc_v2");
constinit DriverFunction<void**, std::size_t, unsigned> allocate_pinned("cuMemHostAlloc");
constinit DriverFunction<CUdeviceptr, const void*, std::size_t, CUstream> upload_rows(
    "cuMemcpyHtoDAsync_v2");
constinit DriverFunction<void*, CUdeviceptr, std::size_t, CUstream> download_rows(
    "cuMemcpyDtoHAsync_v2");
constinit DriverFunction<CUevent*, unsigned> create_idle_event("cuEventCreate");
constinit DriverFunction<CUevent, CUstream> record_idle_event("cuEventRecord");
constinit DriverFunction<CUstream, CUevent, unsigned> await_idle_event("cuStreamWaitEvent");
constinit DriverFunction<CUstream, CUhostFn, void*> call_in_stream("cuLaunchHostFunc");
constinit DriverFunction<CUfunction, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                         unsigned, CUstream, void**, void**>
    launch_own_kernel("cuLaunchKernel");

// The driver's allocations are padded further than this.
std::uint64_t pairs_in(const trace::Piece& piece) { return (piece.bytes + 7) / 8; }

}  // namespace

void Stirrer::prepare(std::span<const trace::StirPlan> plans, bool ends_process) {
  std::size_t free_bytes = 0;
  std::size_t total_bytes = 0;
  memory_info(&free_bytes, &total_bytes);
  std::size_t all_rows = 0;
  std::size_t most_rows = 0;
  for (const trace::StirPlan& plan : plans) {
    std::size_t bytes = 0;
    for (const trace::WatchedPiece& watched : plan.result.pieces)
      bytes += 8 * pairs_in(watched.piece);
    // The program needs as much again.
    if (2 * bytes < free_bytes) copies_bytes_ = std::max(copies_bytes_, bytes);
    all_rows += plan.result.pieces.size();
    most_rows = std::max(most_rows, plan.result.pieces.size());
  }
  CUmodule module = nullptr;
  void* pinned = nullptr;
  if (allocate_on_device(&copies_, copies_bytes_) != CUDA_SUCCESS ||
      allocate_on_device(&rows_, most_rows * sizeof(Row)) != CUDA_SUCCESS ||
      allocate_pinned(&pinned, all_rows * sizeof(Row), 0) != CUDA_SUCCESS ||
      create_idle_event(&idle_, CU_EVENT_DISABLE_TIMING) != CUDA_SUCCESS ||
      load_module(&module, kStirKernel) != CUDA_SUCCESS ||
      module_function(&kernel_, module, "gaia_stir") != CUDA_SUCCESS) {
    return;
  }
  std::span rows(static_cast<Row*>(pinned), all_rows);
  for (const trace::StirPlan& plan : plans) {
    probes_[&plan] = {this, plan.result, rows.first(plan.result.pieces.size())};
    rows = rows.subspan(plan.result.pieces.size());
  }
  left_until_exit_ = ends_process ? plans.size() : 0;
}

bool Stirrer::stir(const trace::StirPlan& plan, const LiveAllocations& allocations,
                   trace::Handle context, CUstream stream, std::uint64_t entry) {
  const auto found = probes_.find(&plan);
  if (found == probes_.end()) return false;
  Probe& probe = found->second;
  probe.result.start_entry = entry;
  std::size_t used = 0;
  for (std::size_t i = 0; i < probe.rows.size(); ++i) {
    const trace::WatchedPiece& watched = probe.result.pieces[i];
    const auto address = allocations.find(watched.piece, context);
    probe.rows[i] = {address.value_or(0), copies_ + used, address ? pairs_in(watched.piece) : 0,
                     watched.is_stirred ? 1U : 0U};
    used += 8 * probe.rows[i].pairs;
  }
  return used <= copies_bytes_ && await_idle_event(stream, idle_, 0) == CUDA_SUCCESS &&
         upload_rows(rows_, probe.rows.data(), probe.rows.size_bytes(), stream) == CUDA_SUCCESS &&
         launch(probe, /*compares=*/false, stream) == CUDA_SUCCESS;
}

void Stirrer::compare(const trace::StirPlan& plan, const LiveAllocations& allocations,
                      trace::Handle context, CUstream stream, std::uint64_t entry) {
  Probe& probe = probes_.at(&plan);
  probe.result.stop_entry = entry;
  // The window may have freed some of it.
  for (std::size_t i = 0; i < probe.rows.size(); ++i) {
    if (probe.rows[i].pairs != 0 && !allocations.find(probe.result.pieces[i].piece, context))
      return;
  }
  if (launch(probe, /*compares=*/true, stream) == CUDA_SUCCESS &&
      download_rows(probe.rows.data(), rows_, probe.rows.size_bytes(), stream) == CUDA_SUCCESS &&
      record_idle_event(idle_, stream) == CUDA_SUCCESS) {
    call_in_stream(stream, write_result, &probe);
  }
}

CUresult Stirrer::launch(const Probe& probe, bool compares, CUstream stream) const {
  constexpr unsigned kBlocksForEachRow = 128;
  constexpr unsigned kThreads = 256;
  // An input's change must survive a cast to 16 bits.
  constexpr std::uint32_t kLastBitOfUpperHalf = 1U << 16;
  CUdeviceptr table = rows_;
  std::uint32_t mode = compares ? 1 : 0;
  std::uint32_t always =
      probe.result.scope == trace::Stirred::Scope::everything ? 0 : kLastBitOfUpperHalf;
  std::array<void*, 3> parameters{&table, &mode, &always};
  return launch_own_kernel(kernel_, kBlocksForEachRow, static_cast<unsigned>(probe.rows.size()), 1,
                           kThreads, 1, 1, 0, stream, parameters.data(), nullptr);
}

void Stirrer::write_result(void* erased) {
  Probe& probe = *static_cast<Probe*>(erased);
  for (std::size_t i = 0; i < probe.rows.size(); ++i) {
    const Row& row = probe.rows[i];
    trace::WatchedPiece& watched = probe.result.pieces[i];
    watched = {watched.piece, watched.is_stirred, row.floats, row.zeros, row.nans, row.changed};
    if (row.pairs == 0) watched.piece.bytes = 0;
  }
  const Entered entered;
  Recorder* const recorder = this_threads_recorder();
  if (recorder == nullptr) return;
  shielded(*recorder, [&] { recorder->write(probe.result); });
  if (probe.owner->left_until_exit_-- != 1) return;
  recorder->process.log.set_closing(trace::Closing::without_flush);
  syscall(SYS_exit_group, 0);
}

}  // namespace gaia::shim
