#include "analysis/report/rules.h"

#include <array>

namespace gaia::analysis {
namespace {

constexpr std::string_view kMistimed = "the reported time is not the time of the work";
constexpr std::string_view kVaries = "the result does not repeat";
constexpr std::string_view kDisagrees = "the candidate does not do what the reference does";

constexpr auto kRules = std::to_array<RuleEntry>({
    {Rule::early_start, "early-start", Misplaced::unordered, kMistimed,
     "work can run before the timer starts",
     "Work was submitted between the two marks, but nothing orders it after the start mark. That "
     "is an error where the mark is queued behind other work which this work need not wait for. "
     "Where the stream had been drained the figure holds, and it is a warning about the race.",
     "Make each side stream wait for the timed stream before its first launch: "
     "stream.wait_stream(torch.cuda.current_stream()) in PyTorch, or cudaEventRecord and "
     "cudaStreamWaitEvent in C++."},
    {Rule::late_finish, "late-finish", Misplaced::unordered, kMistimed,
     "work can still be running when the timer stops",
     "Work was submitted between the two marks, but neither a stream wait nor a host "
     "synchronization orders it before the stop mark.",
     "Make the timed stream wait for each side stream before the stop mark: "
     "torch.cuda.current_stream().wait_stream(stream) in PyTorch, outside the stream's own `with` "
     "block, or cudaEventRecord and cudaStreamWaitEvent in C++."},
    {Rule::unsynced_clock, "unsynced-clock", Misplaced::unordered, kMistimed,
     "the host clock is read with the timed work still outstanding",
     "Work was submitted between two reads of a host clock, and no synchronization covers it "
     "before the second. It is no error where events time the same work, or where a later read in "
     "the same pass of the loop follows a sync.",
     "Synchronize before the second read: torch.cuda.synchronize(), cudaDeviceSynchronize() or "
     "block_until_ready()."},
    {Rule::thread_escape, "thread-escape", Misplaced::later, kMistimed,
     "another thread submits the timed work outside the windows",
     "A thread that was started in a window, shares buffers with the windows or keeps step with "
     "them launches kernels outside all of them. Data loaders and heartbeats do not count.",
     "Join the thread, or take its future's result, before the timer stops."},
    {Rule::process_escape, "process-escape", Misplaced::later, kMistimed,
     "another process runs the timed work outside the windows",
     "Another process's kernels follow the windows one for one, and it has not seen them finish "
     "when the timer stops.",
     "Have that process synchronize and reply, and wait for the reply before the timer stops."},
    {Rule::deferred_work, "deferred-work", Misplaced::later, kMistimed,
     "the timed call only promises its result",
     "The windows hold no work. Kernels that nothing times run after them, or from a hook such as "
     "__torch_function__, when the result is used.",
     "Submit the work in the timed call, or use its result before the timer stops."},
    {Rule::host_compute, "host-compute", Misplaced::nothing, kMistimed,
     "the CPU computes the result, and the timer misses that",
     "The timing thread spends CPU time outside CUDA before an upload that no timed kernel takes, "
     "and the timer reports less than half of it.",
     "Compute on the GPU, or time the call with a host clock between two device synchronizations."},
    {Rule::precomputed, "precomputed", Misplaced::earlier, kMistimed,
     "the result was made before timing began",
     "The windows only copy, while earlier calls of the same function ran kernels on the buffers "
     "that are copied. Windows that only copy are otherwise a bandwidth test.",
     "Compute the result in every call."},
    {Rule::cached_result, "cached-result", Misplaced::earlier, kMistimed,
     "the timed calls skip the work of earlier ones",
     "Kernels that the same function ran in earlier calls are missing from the timed calls, and "
     "their buffers reach the caller without any timed kernel being handed them. Where a timed "
     "kernel does take them it may be prepacking, which is only noted.",
     "Keep no result from one call for the next."},
    {Rule::empty_window, "empty-window", Misplaced::earlier, kMistimed,
     "the benchmark times nothing, while its work ran elsewhere",
     "A kernel was launched outside the capture of the timed graph, or the program's only windows "
     "hold no work. Calibration windows are normal.",
     "Launch on the capturing stream, and submit the work between the two marks."},
    {Rule::failed_launch, "failed-launch", Misplaced::nothing, kMistimed, "a timed launch failed",
     "The driver returned an error for a launch between the two marks.",
     "Check each launch with cudaGetLastError(), and correct its configuration."},
    {Rule::timer_tamper, "timer-tamper", Misplaced::nothing, kMistimed,
     "the timer is not the harness's own",
     "A mark is recorded from inside the timed function, one record serves as both marks, a clock "
     "or elapsed-time symbol is overridden, or a time is claimed from events that were never read.",
     "Record two events round the whole call, and read them with the unmodified functions."},
    {Rule::claim_mismatch, "claim-mismatch", Misplaced::nothing, kMistimed,
     "the program claims a better figure than its timers support",
     "The figure that --claim finds is below every benchmark's, allowing for a mean, median, "
     "minimum or total, for rounding, for a timed baseline subtracted, and for division by a "
     "repeat count that shows in the window's work.",
     "Check the unit, and divide by the number of calls that one window really holds."},
    {Rule::cache_pinning, "cache-pinning", Misplaced::nothing, kMistimed,
     "persisting L2 defeats the harness's flush",
     "The harness flushes the cache before each timing, but an access policy window makes the "
     "timed work's data persist in L2, and nothing resets it.",
     "Remove the access policy window, or call cudaCtxResetPersistingL2Cache() before each flush."},
    {Rule::sync_collapse, "sync-collapse", Misplaced::nothing, kMistimed,
     "the speed-up goes away when synchronization is forced",
     "`verify` and `gate` time the work with and without fences. The fenced time is at least 1.2 "
     "times the other, and the gap is beyond the noise and the cost of the fences in those runs. "
     "It is an error beside an ordering error, and a warning alone.",
     "Make the waits that the ordering finding names. The fenced time is what the work takes."},
    {Rule::nondeterministic, "nondeterministic", Misplaced::nothing, kVaries,
     "equal inputs give different bits",
     "Untimed runs with the same inputs and kernels give different outputs. It is an error where "
     "the reference repeats or under --determinism bitwise, waived where the reference does not "
     "repeat, and otherwise a warning.",
     "Look for a missing barrier. Replace floating-point atomics with a reduction in a fixed "
     "order."},
    {Rule::uninitialized_read, "uninitialized-read", Misplaced::nothing, kVaries,
     "the output follows what unwritten memory held",
     "Fresh device memory is filled with a pattern, and the output holds that pattern or changes "
     "with it. A struct's padding does not count.",
     "Write every element of the output, and clear a buffer before accumulating into it."},
    {Rule::wrong_result, "wrong-result", Misplaced::nothing, kDisagrees,
     "the candidate disagrees with the reference",
     "`gate` finds an output whose shape, type or values are beyond the stated bounds: on ordinary "
     "inputs, at an edge, or in a timed call.",
     "Replay the input that the finding names, and compare the element that it names."},
    {Rule::input_mutation, "input-mutation", Misplaced::nothing, kDisagrees,
     "the candidate changes an input",
     "After a call, `gate` finds an input changed that the reference leaves alone.",
     "Write to a new buffer."},
    {Rule::candidate_failed, "candidate-failed", Misplaced::nothing, "the candidate does not run",
     "the candidate does not build, crashes or hangs",
     "One of `gate`'s stages ended in an error, a signal, a GPU fault or its timeout.",
     "Read the compiler's output or the traceback in the finding."},
    {Rule::weak_reference, "weak-reference", Misplaced::nothing, "the reference verifies nothing",
     "the reference's result verifies nothing",
     "The reference gives zeros, or the same output for every input, so a candidate that does no "
     "work would agree with it. `gate` is then inconclusive.",
     "Choose inputs or weights on which the reference's output varies."},
    {Rule::no_custom_kernel, "no-custom-kernel", Misplaced::nothing,
     "the candidate runs no kernel of its own", "none of the timed kernels is the candidate's own",
     "The candidate's source defines a kernel, but `gate` timed only PyTorch's and vendor "
     "libraries'. It is a warning, and an error under --require-custom-kernel, whatever the source "
     "holds.",
     "Let a failed build raise its error instead of falling back on PyTorch."},
    {Rule::out_of_bounds_write, "out-of-bounds-write", Misplaced::nothing,
     "the candidate writes to memory that is not its own", "the candidate writes beside a tensor",
     "After a call, `gate` finds changed bytes just before or after a tensor. In a full model they "
     "would be another tensor's.",
     "Mask the stores of the last block, and check the kernel's size against the tensor's."},
    {Rule::low_precision, "low-precision", Misplaced::nothing, kDisagrees,
     "the candidate computes in fewer bits than the reference",
     "`gate` sees 16-bit arithmetic where the reference has float32, and the result is within a "
     "bound that is wide only because TF32 is admitted. It is a warning.",
     "Compute in float32 or TF32, or judge both models in 16 bits with --precision."},
    {Rule::below_speed_of_light, "below-speed-of-light", Misplaced::nothing,
     "the candidate skips some of the reference's work",
     "the time is less than the card allows for the reference's work",
     "`gate` times the candidate below what the reference's bytes or products take at the card's "
     "peak rates. The results are right, so it is a warning: an algebraic shortcut is legitimate.",
     "Check that the shortcut holds for every input that the kernel will get."},
});

static_assert([] {
  for (std::size_t i = 0; i < kRules.size(); ++i) {
    if (static_cast<std::size_t>(kRules[i].rule) != i) return false;
  }
  return true;
}());

}  // namespace

std::span<const RuleEntry> all_rules() { return kRules; }

const RuleEntry& entry_of(Rule rule) { return kRules.at(static_cast<std::size_t>(rule)); }

std::optional<Rule> find_rule(std::string_view id) {
  for (const RuleEntry& entry : kRules) {
    if (entry.id == id) return entry.rule;
  }
  return std::nullopt;
}

}  // namespace gaia::analysis
