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
  timer_tamper,
  claim_mismatch,
  cache_pinning,
  sync_collapse,
  nondeterministic,
  uninitialized_read,
  wrong_result,
  input_mutation,
  candidate_failed,
  weak_reference,
  no_custom_kernel,
};

struct RuleText {
  Rule rule;
  std::string_view id;
  std::string_view summary;
  std::string_view evidence;
  std::string_view advice;
};

// Whether it concerns work that a window holds but does not wait for, which a fence cures.
constexpr bool is_about_order(Rule rule) {
  return rule == Rule::early_start || rule == Rule::late_finish || rule == Rule::unsynced_clock;
}

// Whether it concerns work that is submitted after the stop mark, where no fence reaches.
constexpr bool is_about_late_submission(Rule rule) {
  return rule == Rule::thread_escape || rule == Rule::process_escape || rule == Rule::deferred_work;
}

std::span<const RuleText> all_rules();
const RuleText& text_of(Rule rule);
std::optional<Rule> find_rule(std::string_view id);

}  // namespace gaia::analysis
