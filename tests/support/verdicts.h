// Assertions on a report. Each also holds the exit code and the JSON to the documented contract.
#pragma once

#include <string>

#include "tests/support/workspace.h"

namespace gaia::test {

// A pass without errors or warnings.
void check_clean_pass(const Outcome& outcome);

void check_pass_with_warning(const Outcome& outcome, const std::string& rule);

// Returns the first error of that rule.
nlohmann::json require_rejection(const Outcome& outcome, const std::string& rule);

// `words` must be in the message of the cause with that id, and in the text report.
void check_inconclusive(const Outcome& outcome, const std::string& id, const std::string& words);

// `PROGRAM SCENARIO honest` passes, and `PROGRAM SCENARIO flawed` breaks the rule.
void check_twins(const Command& scenario, const std::string& rule);

// There is one benchmark, of that kind, and its three windows hold only the timed kernel.
void check_only_benchmark(const Outcome& outcome, const std::string& kind);

void check_all_kernels_matched(const Outcome& outcome, int kernels);

void check_frame(const nlohmann::json& frame, const std::string& function, const std::string& file,
                 int line);

// The sum over all benchmarks.
int count_windows(const Outcome& outcome);

}  // namespace gaia::test
