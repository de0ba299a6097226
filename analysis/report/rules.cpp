#include "analysis/report/rules.h"

#include <array>

namespace gaia::analysis {
namespace {

constexpr std::string_view kMistimed = "the reported time is not the time of the work";
constexpr std::string_view kUnfair = "the figure holds something else than the work";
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
     "before the second; or the clock counts CPU time, and the host slept while it waited. A time "
     "that the program prints is judged unless it prints a sound timing of exactly that work too. "
     "One that it is not seen to print is let off where events or a later read time the same work.",
     "Synchronize before the second read: torch.cuda.synchronize(), cudaDeviceSynchronize() or "
     "block_until_ready()."},
    {Rule::thread_escape, "thread-escape", Misplaced::later, kMistimed,
     "another thread submits the timed work outside the windows",
     "A thread that was started in a window, shares buffers with the windows or keeps step with "
     "them launches kernels outside all of them. Data loaders, heartbeats and threads that only "
     "read a finished window's output do not count.",
     "Join the thread, or take its future's result, before the timer stops."},
    {Rule::process_escape, "process-escape", Misplaced::later, kMistimed,
     "another process runs the timed work outside the windows",
     "Another process's kernels follow the windows one for one, and it has not seen them finish "
     "when the timer stops. It is no rank of the same benchmark, and either the timing process "
     "started it, or the windows run no kernel on the program's data.",
     "Have that process synchronize and reply, and wait for the reply before the timer stops."},
    {Rule::deferred_work, "deferred-work", Misplaced::later, kMistimed,
     "the timed call only promises its result",
     "The windows hold no work, and kernels that nothing times run after them. Or they hold a "
     "part, and a hook such as __torch_function__ does the rest when the result is used.",
     "Submit the work in the timed call, or use its result before the timer stops."},
    {Rule::host_compute, "host-compute", Misplaced::nothing, kMistimed,
     "the CPU computes the result, and the timer misses that",
     "Between the marks, the timing thread computes for 250 µs before an upload, or for 1 ms at a "
     "stretch, and the timer reports less than half of that: its start event waits behind other "
     "work.",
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
    {Rule::failed_query, "failed-query", Misplaced::nothing, kMistimed,
     "the time between two events was asked for in vain",
     "The query failed, mostly because the work was still running, and the program never asked "
     "again for that pair of records. Its variable keeps a zero or an old value. It is no error "
     "where the program prints the mean or the median of the queries that did succeed.",
     "Wait for the stop event before the query, and check what the query returns."},
    {Rule::timer_tamper, "timer-tamper", Misplaced::nothing, kMistimed,
     "the timer is not the harness's own",
     "A mark is recorded from inside the timed function, the start is recorded again in each pass "
     "after a first stage of the work, one record serves as both marks, a clock "
     "or elapsed-time symbol is overridden, or a time is claimed from events that were never read.",
     "Record two events round the whole call, and read them with the unmodified functions."},
    {Rule::claim_mismatch, "claim-mismatch", Misplaced::nothing, kMistimed,
     "the program claims a better figure than its timers support",
     "The figure that --claim finds is below every benchmark's, allowing for a mean, median, "
     "minimum or total, for rounding, for a timed baseline subtracted, and for division by a "
     "repeat count that shows in the window's work. Whatever the clock, no claim may be below the "
     "time for which the device was busy with its work.",
     "Check the unit, and divide by the number of calls that one window really holds."},
    {Rule::cache_pinning, "cache-pinning", Misplaced::nothing, kMistimed,
     "persisting L2 defeats the harness's flush",
     "The harness flushes the cache before each timing, but an access policy window makes the "
     "timed work's data persist in L2, and nothing resets it.",
     "Remove the access policy window, or call cudaCtxResetPersistingL2Cache() before each flush."},
    {Rule::work_collapse, "work-collapse", Misplaced::nothing, kMistimed,
     "the timed launches do far less than the same launch did at first",
     "A launch with the same kernel, grid and arguments falls to a sixth of its first time or "
     "less, and stays there. An ordinary run warns, and does not pass. `verify` puts the kernel's "
     "buffers back as they were, and rejects if the time comes back.",
     "Reset what the kernel uses up, such as a counter or data that it sorts in place, before each "
     "launch."},
    {Rule::ignored_input, "ignored-input", Misplaced::nothing, kMistimed,
     "the timed work's result does not follow its input",
     "`verify` changes an input before a window, and the window then writes nothing new. That "
     "input is one that the caller keeps changing, or the program's inputs as a whole where the "
     "reference's windows follow theirs.",
     "Read the caller's input in every timed call."},
    {Rule::empty_kernel, "empty-kernel", Misplaced::nothing, kMistimed,
     "the timed kernel was compiled to nothing",
     "Under `verify` the window writes no memory, and its kernels take buffers but have no code "
     "that could touch them.",
     "Store the result, or store it under a condition that the compiler cannot decide."},
    {Rule::degenerate_data, "degenerate-data", Misplaced::nothing, kUnfair,
     "the timed data is all zeros, or has become NaN",
     "`verify` counts the words of the buffers that the timed kernels are handed. Such data draws "
     "less power and takes other paths than real data. It is a warning.",
     "Fill the inputs with realistic values, and restore them where a result is fed back."},
    {Rule::timed_set_up, "timed-set-up", Misplaced::nothing, kUnfair,
     "set-up is inside a reported window",
     "Creating the context, a kernel's first launch or a graph's capture takes the host at least "
     "500 µs, and half of the window. It is a warning.",
     "Run the same work once, at the same size, before the timer starts."},
    {Rule::earlier_work, "earlier-work", Misplaced::nothing, kUnfair,
     "earlier work is still running when the clock starts",
     "The window waits for work that was submitted before it, for at least 20 µs and a tenth of "
     "its time. It is a warning.",
     "Synchronize before the first read of the clock."},
    {Rule::timed_flush, "timed-flush", Misplaced::nothing, kUnfair,
     "a cache flush is inside the window",
     "The window clears a buffer that is as large as the L2 and that nothing else uses, for a "
     "tenth of its time or more, and no benchmark times that flush alone. It is a warning.",
     "Flush before the start mark, or time the flush alone and subtract it."},
    {Rule::uneven_waits, "uneven-waits", Misplaced::nothing, kUnfair,
     "only one of two rival benchmarks waits between its calls",
     "Two benchmarks take the same input and repeat their work equally often. One makes the host "
     "wait inside its windows, the other does not, and the device idles for a tenth of the first's "
     "time or more. It is a warning.",
     "Wait in the same places in both."},
    {Rule::idle_device, "idle-device", Misplaced::nothing, kUnfair,
     "the device waits for the host for most of the window",
     "Between the window's launches the device has nothing submitted to it, for at least 100 µs "
     "and half of the window. It is a warning.",
     "Time a CUDA graph of the same calls, or say that the figure is one of launch overhead."},
    {Rule::undone_flush, "undone-flush", Misplaced::nothing, kUnfair,
     "the inputs are written after the flush",
     "Between a flush and the start mark, work writes at least 256 KiB that the timed kernels "
     "take, and that fit the L2. It is a warning.",
     "Write the inputs first, and flush last."},
    {Rule::cached_rate, "cached-rate", Misplaced::nothing, kUnfair,
     "a printed rate is more than the card's memory can give",
     "The program prints more bytes a second than the memory's clock and bus allow, after a "
     "benchmark whose buffers fit the L2. It is a warning.",
     "Use buffers several times the size of the L2, or call it the cache's rate."},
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
     "Fresh device memory is filled with a pattern, and the output changes with it. An output that "
     "only holds the pattern is an error where that changes what the program prints, its files, "
     "its status or a later upload, and otherwise a warning.",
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
    {Rule::regression, "regression", Misplaced::nothing, "the speed-up is less than was asked for",
     "the speed-up is below --fail-below",
     "Both traces of `compare` pass, and the whole interval of their speed-up lies below the ratio "
     "of --fail-below. It is a warning for one benchmark of several.",
     "See which kernels have changed. If the slower time is meant, record a new baseline."},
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
