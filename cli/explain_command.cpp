// gaia-trace explain [RULE]
#include <fmt/core.h>

#include "analysis/rules.h"
#include "cli/commands.h"
#include "cli/errors.h"
#include "cli/terminal.h"

namespace gaia::cli {

int explain_command(const std::string& rule) {
  if (rule.empty()) {
    for (const analysis::RuleText& text : analysis::all_rules())
      fmt::print("{:<20}{}\n", text.id, text.summary);
    fmt::print("\n`gaia-trace explain RULE` gives a rule's evidence and its fix.\n");
    return 0;
  }
  const std::optional<analysis::Rule> found = analysis::find_rule(rule);
  if (!found) throw Failure("there is no rule '" + rule + "'; `gaia-trace explain` lists them");
  const analysis::RuleText& text = analysis::text_of(*found);
  fmt::print("{}: {}\n\nEvidence\n{}\nFix\n{}", text.id, text.summary, wrapped(text.evidence, "  "),
             wrapped(text.advice, "  "));
  return 0;
}

}  // namespace gaia::cli
