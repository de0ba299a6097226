#include "analysis/report/causes.h"

#include <array>

namespace gaia::analysis {
namespace {

constexpr auto kCauses = std::to_array<CauseEntry>({
    {CauseId::no_cuda, "no-cuda", "the program made no CUDA call",
     "Check that the command is the one that uses the GPU."},
    {CauseId::no_driver, "no-driver", "there was no working CUDA driver",
     "Run `gaia-trace doctor`."},
    {CauseId::no_window, "no-window", "no window of the program's own holds device work",
     "Time the work with CUDA events or a host clock, or name NVTX ranges with --window. With "
     "--benchmark, check that it selects something."},
    {CauseId::no_claim, "no-claim", "--claim found no figure that can be read",
     "Check the pattern against the program's output, and give the unit."},
    {CauseId::program_failed, "program-failed",
     "the program, or a child that used the GPU, did not end well",
     "Make it run to its end without gaia-trace first."},
    {CauseId::timeout, "timeout", "the program was killed at its time limit",
     "Give a longer --timeout, or fewer iterations."},
    {CauseId::gpu_fault, "gpu-fault",
     "the GPU faulted or a wait failed, so work in flight may not have run",
     "Find the faulty kernel with compute-sanitizer."},
    {CauseId::interrupted, "interrupted", "gaia-trace was told to stop", "Let the run finish."},
    {CauseId::unfinished, "unfinished",
     "the trace was recovered from a run that was killed, or is still going", "Record it again."},
    {CauseId::size_limit, "size-limit", "the logs reached --max-log-size",
     "Run fewer iterations, or raise the limit."},
    {CauseId::trace_not_saved, "trace-not-saved", "the trace could not be written",
     "Make room, or choose another place with -o. The message says where the trace is kept."},
    {CauseId::lost_records, "lost-records",
     "some calls or device records are missing from the trace",
     "Check the room in TMPDIR, and let every process that uses CUDA end by itself."},
    {CauseId::untraced_process, "untraced-process", "a child used CUDA without the shim",
     "Pass LD_PRELOAD and the GAIA_TRACE_ variables on to it."},
    {CauseId::unmatched_kernel, "unmatched-kernel",
     "a kernel or a copy ran that no intercepted call submitted",
     "Look for a library that reaches the driver by a private route."},
    {CauseId::unordered_call, "unordered-call",
     "the verdict depends on a call that cannot be ordered",
     "Order the timed work by events or a synchronization as well."},
    {CauseId::unread_events, "unread-events",
     "a harness read its events for one function, and not for another",
     "Give --claim, which shows whether a figure is reported for it."},
    {CauseId::unsure_timer, "unsure-timer",
     "a printed figure may be the time of a clock that is read too early",
     "Give --claim, which says which figure the program reports, or print it with more digits."},
    {CauseId::other_process, "other-process",
     "another process's kernels keep step with the windows, and nothing shows whose they are",
     "Have that process time its own work, or wait for its reply before the timer stops."},
    {CauseId::unverified_collapse, "unverified-collapse",
     "a timed launch takes a fraction of what the same launch took at first",
     "Run `gaia-trace verify`, which puts the kernel's buffers back and times it again."},
    {CauseId::no_stacks, "no-stacks", "no call stacks were recorded",
     "Run `gaia-trace doctor`: libunwind could not be loaded."},
    {CauseId::reference_failed, "reference-failed", "verify's reference did not end well",
     "Run the command of --reference by itself."},
    {CauseId::runs_missing, "runs-missing", "verify was stopped before it had made all its runs",
     "Let it finish, or give a longer --timeout."},
    {CauseId::not_reproduced, "not-reproduced",
     "equal bits were asked for, and the runs could not be compared",
     "Copy the result to the host, from inputs that are the same in each run."},
    {CauseId::baseline_unsound, "baseline-unsound", "compare's baseline does not pass",
     "Run `gaia-trace analyze` on the baseline, and mend what it finds."},
    {CauseId::unpaired, "unpaired", "a benchmark has no partner in the other trace",
     "Choose the benchmarks with --benchmark."},
    {CauseId::unrelated, "unrelated", "compare's traces are of different programs or problems",
     "Check the two files. If they do time the same problem, say so with --same-problem."},
    {CauseId::too_noisy, "too-noisy",
     "the speed-up is below --fail-below, but the noise may be the reason",
     "Time at least five windows, on an idle GPU."},
    {CauseId::weak_reference, "weak-reference", "gate's reference cannot tell right from wrong",
     "Choose inputs or weights on which the reference's output varies."},
    {CauseId::no_gpu, "no-gpu", "gate had no GPU, so nothing was timed",
     "Run it on a GPU, without --device cpu."},
    {CauseId::no_shim, "no-shim", "this build of gaia-trace cannot record",
     "Build it where CUDA's headers are, or install the wheel."},
    {CauseId::gpu_unavailable, "gpu-unavailable", "the GPU refused work",
     "Try again once `nvidia-smi` shows it free and healthy."},
    {CauseId::out_of_memory, "out-of-memory",
     "memory ran out, and not by the candidate's own demand",
     "Try again with the GPU and the host less full, or with smaller inputs."},
    {CauseId::baseline_failed, "baseline-failed", "gate's baseline did not compile or run",
     "Try --baseline eager."},
    {CauseId::replay, "replay", "only one input was checked", "Run it without --replay."},
    {CauseId::gpu_shared, "gpu-shared", "another program's work ran on the GPU while gate timed",
     "Try again when the GPU is idle. Other gates on the machine wait their turn by themselves."},
    {CauseId::gpu_throttled, "gpu-throttled",
     "the GPU's clock differed between the candidate and the baseline",
     "Let the GPU cool, or fix its clock with nvidia-smi --lock-gpu-clocks."},
    {CauseId::missing_tool, "missing-tool",
     "the machine lacks a tool that the candidate builds with",
     "Install what the message names, on the PATH or beside --python."},
    {CauseId::disk_full, "disk-full", "there was no room for the candidate's files",
     "Make room, or choose another disk with TMPDIR."},
    {CauseId::build_timeout, "build-timeout", "a compiler was still working at the time limit",
     "Give a longer --build-timeout, or try again on a less busy machine."},
    {CauseId::unknown_python, "unknown-python",
     "the program's Python cannot be read, so its clocks were not seen",
     "Run it with CPython 3.10 to 3.14."},
});

static_assert([] {
  for (std::size_t i = 0; i < kCauses.size(); ++i) {
    if (static_cast<std::size_t>(kCauses[i].cause) != i) return false;
  }
  return true;
}());

}  // namespace

std::span<const CauseEntry> all_causes() { return kCauses; }

const CauseEntry& entry_of(CauseId cause) { return kCauses.at(static_cast<std::size_t>(cause)); }

std::optional<CauseId> find_cause(std::string_view id) {
  for (const CauseEntry& entry : kCauses) {
    if (entry.id == id) return entry.cause;
  }
  return std::nullopt;
}

}  // namespace gaia::analysis
