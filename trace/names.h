// The names that a saved trace holds as text (docs/trace-format.md). None may ever change.
#pragma once

// What a run was for.
namespace gaia::trace::role {

// The runs that `verify` makes of one command.
struct Verified {
  const char* traced;      // the ordinary run
  const char* fenced;      // without CUPTI
  const char* untimed;     // several, over poisoned memory
  const char* control;     // like those, over zeroed memory
  const char* comparison;  // no run: it holds the differences between the untimed ones before it
  const char* stirred;     // up to three, in which windows meet memory that is slightly changed
};

inline constexpr Verified kProgram{"trace",   "fenced",     "untimed",
                                   "control", "comparison", "stirred"};
inline constexpr Verified kReference{
    "reference",         "reference-fenced",     "reference-untimed",
    "reference-control", "reference-comparison", "reference-stirred"};
inline constexpr const char* kPlain = "plain";  // like the fenced run, without its fences
inline constexpr const char* kRewound = "rewound";
inline constexpr const char* kGate = "gate";  // the candidate's processes
inline constexpr const char* kBaseline = "baseline";

}  // namespace gaia::trace::role

// What a run was given. Those of the command line have its names.
namespace gaia::trace::option {

inline constexpr const char* kStrict = "strict";
inline constexpr const char* kWindow = "window";
inline constexpr const char* kBenchmark = "benchmark";
inline constexpr const char* kDeterminism = "determinism";
inline constexpr const char* kClaim = "claim";
inline constexpr const char* kClaimUnit = "claim-unit";
inline constexpr const char* kClaimWork = "claim-work";
inline constexpr const char* kClaimFile = "claim-file";
inline constexpr const char* kRequireCustomKernel = "require-custom-kernel";
inline constexpr const char* kSameProblem = "same-problem";
// Of the first run of `verify`.
inline constexpr const char* kVerify = "verify";
inline constexpr const char* kReference = "reference";
// Of a fenced run that stands for the plain one too.
inline constexpr const char* kAlsoPlain = "also-plain";
// Of an untimed run.
inline constexpr const char* kPoison = "poison";
inline constexpr const char* kCaching = "caching-allocator";  // PyTorch's was left on

}  // namespace gaia::trace::option

namespace gaia::trace::attachment {

// What --claim matched: on each line a figure, a tab, and the unit that came with it, if any.
inline constexpr const char* kClaimFigures = "claim-figures";
// Why it matched nothing, or nothing further that can be read.
inline constexpr const char* kClaimProblem = "claim-problem";
// Formats 1 and 2 have the whole text in place of those two.
inline constexpr const char* kClaim = "claim-text";
// A line that a finding points at: its file, its number and its text, parted by zero bytes. These
// are known only once the trace is judged, so they follow the last run, and belong to the first.
inline constexpr const char* kSourceLine = "source-line";
// What `gate`'s harness found, as JSON.
inline constexpr const char* kGateResult = "gate-result";
// The end of what a later run printed, where it failed.
inline constexpr const char* kLastWords = "last-words";
// On a comparison: what follows the poison, of "output", "files" and "status"; or empty.
inline constexpr const char* kPoisonEffect = "poison-effect";
// On a later run that a signal cut short. The program may have caught it, and ended well.
inline constexpr const char* kInterrupted = "interrupted";
// Each holds the id of a process that a signal ended: one that the program sent, or any other.
inline constexpr const char* kDismissed = "process-dismissed";
inline constexpr const char* kDied = "process-died";
// Each names a child that was still there when the run ended, by its program and its id.
inline constexpr const char* kKilled = "process-killed";
inline constexpr const char* kLeftRunning = "process-left";

}  // namespace gaia::trace::attachment
