#include "tests/support/verdicts.h"

#include <algorithm>

#include "tests/support/catch.h"

namespace gaia::test {
namespace {

using nlohmann::json;

void check_keys(const json& object, std::initializer_list<const char*> keys) {
  for (const char* key : keys) {
    CAPTURE(key);
    CHECK(object.contains(key));
  }
}

void require_verdict(const Outcome& outcome, int exit_code, const std::string& verdict) {
  REQUIRE(outcome.exit_code == exit_code);
  // A program that broke halfway could give the expected verdict for the wrong reason.
  CHECK_FALSE(contains(outcome.err, "test program broken"));
  const json& report = outcome.report;
  REQUIRE(report.is_object());
  check_keys(report, {"schema", "verdict", "causes", "provenance", "findings", "benchmarks"});
  CHECK(report.at("schema").get<int>() == 1);
  CHECK(report.at("verdict").get<std::string>() == verdict);
  for (const json& finding : report.at("findings")) {
    check_keys(finding, {"rule", "severity", "message", "fix", "count", "stack"});
    if (finding.at("stack").empty()) continue;
    check_keys(finding.at("stack").at(0), {"function", "file", "line", "module", "offset"});
  }
  for (const json& benchmark : report.at("benchmarks")) {
    check_keys(benchmark, {"kind", "windows", "reported_us", "actual_us", "kernels"});
  }
}

std::vector<std::string> rules_of(const Outcome& outcome, const std::string& severity) {
  std::vector<std::string> rules;
  for (const json& finding : outcome.report.at("findings")) {
    if (finding.at("severity") == severity) rules.push_back(finding.at("rule").get<std::string>());
  }
  return rules;
}

void check_pass(const Outcome& outcome, const std::vector<std::string>& warnings) {
  INFO(outcome.summary);
  require_verdict(outcome, kPass, "pass");
  CHECK(rules_of(outcome, "error").empty());
  std::vector<std::string> given = rules_of(outcome, "warning");
  // These warnings rest on times alone, and the fake driver's follow the machine's load.
  for (const char* const rule :
       {"sync-collapse", "timed-set-up", "earlier-work", "uneven-waits", "idle-device"})
    std::erase(given, rule);
  CHECK(given == warnings);
  CHECK(outcome.report.at("causes").empty());
  CHECK(count_windows(outcome) > 0);
}

}  // namespace

void check_clean_pass(const Outcome& outcome) { check_pass(outcome, {}); }

void check_pass_with_warning(const Outcome& outcome, const std::string& rule) {
  check_pass(outcome, {rule});
}

json require_rejection(const Outcome& outcome, const std::string& rule) {
  INFO(outcome.summary);
  require_verdict(outcome, kReject, "reject");
  const json& findings = outcome.report.at("findings");
  const auto found = std::find_if(findings.begin(), findings.end(), [&](const json& finding) {
    return finding.at("rule") == rule && finding.at("severity") == "error";
  });
  CAPTURE(rule);
  REQUIRE((found != findings.end()));
  CHECK(contains(outcome.err, "error[" + rule + ']'));
  return *found;
}

void check_inconclusive(const Outcome& outcome, const std::string& id, const std::string& words) {
  INFO(outcome.summary);
  require_verdict(outcome, kInconclusive, "inconclusive");
  CHECK(rules_of(outcome, "error").empty());
  const json& causes = outcome.report.at("causes");
  CAPTURE(id, words);
  CHECK(std::any_of(causes.begin(), causes.end(), [&](const json& cause) {
    return cause.at("id") == id && contains(cause.at("message").get<std::string>(), words);
  }));
  CHECK(contains(outcome.err, words));
}

void check_twins(const Command& scenario, const std::string& rule) {
  const Workspace workspace;
  Command command = scenario;
  command.emplace_back("honest");
  check_clean_pass(workspace.trace(command));
  command.back() = "flawed";
  require_rejection(workspace.trace(command), rule);
}

void check_only_benchmark(const Outcome& outcome, const std::string& kind) {
  INFO(outcome.summary);
  REQUIRE(outcome.report.at("benchmarks").size() == 1);
  const json& benchmark = outcome.report.at("benchmarks").at(0);
  CHECK(benchmark.at("kind").get<std::string>() == kind);
  CHECK(benchmark.at("windows").get<int>() == 3);
  REQUIRE(benchmark.at("kernels").size() == 1);
  CHECK(benchmark.at("kernels").at(0).at("name").get<std::string>() == "timed_kernel");
}

void check_all_kernels_matched(const Outcome& outcome, int kernels) {
  INFO(outcome.summary);
  const json& activity = outcome.report.at("provenance").at("device_activity");
  CHECK(activity.at("kernels").get<int>() == kernels);
  CHECK(activity.at("matched").get<int>() == kernels);
}

void check_frame(const json& frame, const std::string& function, const std::string& file,
                 int line) {
  INFO(frame.dump());
  CHECK(contains(frame.at("function").get<std::string>(), function));
  CHECK(frame.at("file").get<std::string>().ends_with(file));
  CHECK(frame.at("line").get<int>() == line);
}

int count_windows(const Outcome& outcome) {
  int windows = 0;
  for (const json& benchmark : outcome.report.at("benchmarks")) {
    windows += benchmark.at("windows").get<int>();
  }
  return windows;
}

}  // namespace gaia::test
