// gaia-trace explain [ID]
#include <fmt/core.h>

#include "analysis/report/causes.h"
#include "analysis/report/rules.h"
#include "cli/commands/commands.h"
#include "cli/os/errors.h"
#include "cli/os/terminal.h"

namespace gaia::cli {
namespace {

void list_rules_and_causes() {
  for (const analysis::RuleEntry& rule : analysis::all_rules())
    fmt::print("{:<20}{}\n", rule.id, rule.summary);
  fmt::print("\nThe causes of an inconclusive verdict:\n");
  for (const analysis::CauseEntry& cause : analysis::all_causes())
    fmt::print("  {:<18}{}\n", cause.id, cause.summary);
  fmt::print("\n`gaia-trace explain ID` says more of one, and gives its fix.\n");
}

void explain(const std::string& id) {
  if (const auto found = analysis::find_rule(id)) {
    const analysis::RuleEntry& rule = entry_of(*found);
    fmt::print("{}: {}\n\nEvidence\n{}\nFix\n{}", rule.id, rule.summary,
               wrapped(rule.evidence, "  "), wrapped(rule.advice, "  "));
  } else if (const auto other = analysis::find_cause(id)) {
    const analysis::CauseEntry& cause = entry_of(*other);
    fmt::print("{}: inconclusive, because {}\n\nFix\n{}", cause.id, cause.summary,
               wrapped(cause.advice, "  "));
  } else {
    throw Failure("there is no rule or cause '" + id + "'; `gaia-trace explain` lists them");
  }
}

}  // namespace

Action declare_explain(CLI::App& app) {
  app.description("Lists the rules and the causes, or describes one.");
  app.footer("Example:\n  gaia-trace explain early-start");
  const auto id = std::make_shared<std::string>();
  app.add_option("ID", *id, "A rule or a cause, such as early-start or no-window");
  return [id](const Words& /*program*/) {
    id->empty() ? list_rules_and_causes() : explain(*id);
    return 0;
  };
}

}  // namespace gaia::cli
