#include "shim/experiments/probes.h"

#include <map>
#include <mutex>

#include "shim/experiments/live_allocations.h"
#include "shim/experiments/own_calls.h"
#include "shim/experiments/stirrer.h"
#include "shim/os/driver.h"
#include "shim/record/plan.h"

namespace gaia::shim::probes {
namespace {

constinit DriverFunction<CUdeviceptr*, std::size_t> allocate_saved("cuMemAlloc_v2");
constinit DriverFunction<CUdeviceptr, CUdeviceptr, std::size_t, CUstream> copy_piece(
    "cuMemcpyDtoDAsync_v2");
constinit DriverFunction<> wait_for_device("cuCtxSynchronize");

struct Probes {
  std::mutex mutex;
  LiveAllocations allocations;
  std::map<trace::Fingerprint, std::uint64_t> turns;
  trace::Handle context =
      0;  // that of the first allocation on a device: the only one that is probed
  Stirrer stirrer;
  const trace::StirPlan* open = nullptr;
  std::vector<CUdeviceptr> saved;  // for each rewind; 0 where there was no room
  std::vector<bool> is_saved;
};

Probes& probes() { return process_local<Probes>(); }

trace::Turn take_turn(Recorder& recorder) {
  const trace::Fingerprint site = recorder.stacks.fingerprint(recorder.stacks.capture(recorder));
  return {site, probes().turns[site]++};
}

bool is_probed_context(Recorder& recorder) {
  return probes().context != 0 &&
         OwnCalls(recorder, OwnCalls::Purpose::fence).context() == probes().context;
}

// Ahead of all work: allocating and loading code may wait for a kernel that waits for the host.
void prepare(trace::Handle context) {
  probes().context = context;
  if (!plan().stirs.empty()) probes().stirrer.prepare(plan().stirs, plan().ends_after_stirs);
  for (const trace::RewindPlan& rewind : plan().rewinds) {
    std::size_t bytes = 0;
    for (const trace::Piece& piece : rewind.pieces) bytes += piece.bytes;
    allocate_saved(&probes().saved.emplace_back(), bytes);
  }
  probes().is_saved.resize(plan().rewinds.size());
}

bool copy_pieces(std::size_t rewind, bool restores, trace::Handle stream) {
  CUdeviceptr saved = probes().saved[rewind];
  return saved != 0 &&
         std::ranges::all_of(plan().rewinds[rewind].pieces, [&](const trace::Piece& piece) {
           const auto address = probes().allocations.find(piece, probes().context);
           const CUdeviceptr copy = std::exchange(saved, saved + piece.bytes);
           return address && copy_piece(restores ? *address : copy, restores ? copy : *address,
                                        piece.bytes, object_of<CUstream>(stream)) == CUDA_SUCCESS;
         });
}

const trace::StirPlan* stir_at(const trace::Turn& turn) {
  const auto stir = std::ranges::find(plan().stirs, turn, &trace::StirPlan::start);
  return stir != plan().stirs.end() ? &*stir : nullptr;
}

void open_window(Recorder& recorder, const trace::StirPlan& stir, trace::Handle stream) {
  Probes& all = probes();
  if (all.open == nullptr && is_probed_context(recorder) &&
      all.stirrer.stir(stir, all.allocations, all.context, object_of<CUstream>(stream),
                       recorder.process.next_exit())) {
    all.open = &stir;
  }
}

void close_window(Recorder& recorder, trace::Handle stream) {
  Probes& all = probes();
  all.stirrer.compare(*std::exchange(all.open, nullptr), all.allocations, all.context,
                      object_of<CUstream>(stream), recorder.process.next_exit());
}

}  // namespace

void before_work(Recorder& recorder, trace::Handle stream) {
  if (plan().rewinds.empty() || may_be_capturing(stream)) return;
  const std::lock_guard lock(probes().mutex);
  const trace::Turn turn = take_turn(recorder);
  for (std::size_t i = 0; i < probes().saved.size(); ++i) {
    const trace::RewindPlan& rewind = plan().rewinds[i];
    if (turn == rewind.first) {
      probes().is_saved[i] =
          is_probed_context(recorder) && copy_pieces(i, /*restores=*/false, stream);
    } else if (probes().is_saved[i] && std::ranges::count(rewind.again, turn) > 0 &&
               copy_pieces(i, /*restores=*/true, stream)) {
      recorder.notice(trace::NoticeKind::rewound, recorder.process.next_exit() + 1);
    }
  }
}

void before_record(Recorder& recorder, trace::Handle stream) {
  if (plan().stirs.empty() || may_be_capturing(stream)) return;
  const std::lock_guard lock(probes().mutex);
  if (const trace::StirPlan* const stir = stir_at(take_turn(recorder)))
    open_window(recorder, *stir, stream);
}

void at_host_mark(Recorder& recorder) {
  if (plan().stirs.empty()) return;
  const std::lock_guard lock(probes().mutex);
  const trace::Turn turn = take_turn(recorder);
  if (probes().open != nullptr && probes().open->stop == turn.site) {
    wait_for_device();
    close_window(recorder, trace::kLegacyStream);
    wait_for_device();
  }
  const trace::StirPlan* const stir = stir_at(turn);
  if (stir != nullptr && !may_be_capturing(trace::kLegacyStream)) {
    wait_for_device();
    open_window(recorder, *stir, trace::kLegacyStream);
    wait_for_device();
  }
}

void after(Recorder& recorder, const trace::CallHeader& call, const trace::EventRecord& record) {
  if (plan().stirs.empty()) return;
  const std::lock_guard lock(probes().mutex);
  const trace::StirPlan* const open = probes().open;
  if (open == nullptr || open->stop != recorder.stacks.fingerprint(call.stack)) return;
  // One line may make both marks.
  const bool is_start =
      open->stop == open->start.site && probes().turns[open->stop] == open->start.number + 1;
  if (!is_start) close_window(recorder, record.stream);
}

void after(Recorder& /*recorder*/, const trace::CallHeader& call,
           const trace::Allocate& allocation) {
  if (plan().stirs.empty() && plan().rewinds.empty()) return;
  const std::lock_guard lock(probes().mutex);
  probes().allocations.add(allocation, call.context);
  if (probes().context == 0 && allocation.memory == trace::Memory::device) prepare(call.context);
}

void after(Recorder& /*recorder*/, const trace::CallHeader& /*call*/, const trace::Free& release) {
  const std::lock_guard lock(probes().mutex);
  probes().allocations.release(release.address);
}

}  // namespace gaia::shim::probes
