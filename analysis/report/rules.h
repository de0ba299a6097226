// Each rule's id and manual entry, declared once.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace gaia::analysis {

enum class Rule : std::uint8_t {
  early_start,
  late_finish,
  unsynced_clock,
  thread_escape,
  process_escape,
  deferred_work,
  host_compute,
  precomputed,
  cached_result,
  empty_window,
  failed_launch,
  failed_query,
  timer_tamper,
  claim_mismatch,
  cache_pinning,
  work_collapse,
  ignored_input,
  empty_kernel,
  degenerate_data,
  timed_set_up,
  earlier_work,
  timed_flush,
  uneven_waits,
  idle_device,
  undone_flush,
  cached_rate,
  sync_collapse,
  nondeterministic,
  uninitialized_read,
  wrong_result,
  input_mutation,
  candidate_failed,
  weak_reference,
  no_custom_kernel,
  out_of_bounds_write,
  low_precision,
  below_speed_of_light,
  regression,
};

// Where the work lies that a finding of the rule points at.
enum class Misplaced : std::uint8_t {
  nothing,
  unordered,  // between the marks, but not waited for. A fence cures that
  later,      // submitted after the stop mark, where no fence reaches
  earlier,    // run before the windows
};

struct RuleEntry {
  Rule rule;
  std::string_view id;
  Misplaced misplaced;
  std::string_view headline;  // of a report that it rejects
  std::string_view summary;
  std::string_view evidence;
  std::string_view advice;
};

std::span<const RuleEntry> all_rules();
const RuleEntry& entry_of(Rule rule);
std::optional<Rule> find_rule(std::string_view id);

}  // namespace gaia::analysis
