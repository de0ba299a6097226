// Each cause's id and manual entry, declared once. A cause is why a run cannot be given a `pass`.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace gaia::analysis {

enum class CauseId : std::uint8_t {
  no_cuda,
  no_driver,
  no_window,
  no_claim,
  program_failed,
  timeout,
  gpu_fault,
  interrupted,
  unfinished,
  size_limit,
  trace_not_saved,
  lost_records,
  untraced_process,
  unmatched_kernel,
  unordered_call,
  unread_events,
  unsure_timer,
  other_process,
  unverified_collapse,
  no_stacks,
  reference_failed,
  runs_missing,
  not_reproduced,
  baseline_unsound,
  unpaired,
  unrelated,
  too_noisy,
  weak_reference,
  no_gpu,
  no_shim,
  gpu_unavailable,
  out_of_memory,
  baseline_failed,
  replay,
  gpu_shared,
  gpu_throttled,
  missing_tool,
  disk_full,
  build_timeout,
  unknown_python,
};

struct CauseEntry {
  CauseId cause;
  std::string_view id;
  std::string_view summary;
  std::string_view advice;
};

std::span<const CauseEntry> all_causes();
const CauseEntry& entry_of(CauseId cause);
std::optional<CauseId> find_cause(std::string_view id);

}  // namespace gaia::analysis
