// The runs in one of `verify`'s traces, by their roles (docs/trace-format.md).
#pragma once

namespace gaia::analysis {

struct Roles {
  const char* traced;      // the ordinary run
  const char* fenced;      // without CUPTI
  const char* untimed;     // several, over poisoned memory
  const char* control;     // like those, over zeroed memory
  const char* comparison;  // no run: it holds the differences between the untimed ones before it
};

inline constexpr Roles kProgramRoles{"trace", "fenced", "untimed", "control", "comparison"};
inline constexpr Roles kReferenceRoles{"reference", "reference-fenced", "reference-untimed",
                                       "reference-control", "reference-comparison"};
inline constexpr const char* kPlainRole = "plain";  // like the fenced run, without its fences

// Options of the first run.
inline constexpr const char* kVerifyOption = "verify";
inline constexpr const char* kReferenceOption = "reference";
// Options of an untimed one.
inline constexpr const char* kPoisonOption = "poison";
inline constexpr const char* kCachingOption = "caching-allocator";  // PyTorch's was left on

// The end of what a later run printed, where it failed.
inline constexpr const char* kLastWordsAttachment = "last-words";
// On a later run that a signal cut short. The program may have caught it, and ended well.
inline constexpr const char* kInterruptedAttachment = "interrupted";

}  // namespace gaia::analysis
