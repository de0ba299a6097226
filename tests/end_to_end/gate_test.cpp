// The tool's side of `gate`, with tests/programs/gate_server.cpp in place of Python and PyTorch.
#include "tests/support/catch.h"
#include "tests/support/verdicts.h"

namespace gaia::test {
namespace {

using nlohmann::json;

// `scenario` may also be the very line with which the server answers. Whatever the server leaves
// behind holds the pipe, so `cat` ends only once that has.
Outcome gate(Workspace& workspace, const std::string& scenario) {
  workspace.environment["GATE_SCENARIO"] = scenario;
  workspace.write("reference.py", "");
  workspace.write("candidate.py", "");
  return workspace.report_of({"bash", "-c", R"(set -o pipefail; "$@" | cat)", "bash",
                              workspace.tool, "gate", "--python", program("gate_server"), "--json",
                              "report.json", "-o", "gate.gaiatrace", "reference.py",
                              "candidate.py"});
}

Outcome gate(const std::string& scenario) {
  Workspace workspace;
  return gate(workspace, scenario);
}

std::string result_with(const json& changes) {
  json result{{"checks", json::array()}, {"findings", json::array()}, {"causes", json::array()}};
  result.update(changes);
  return json{{"job", 1}, {"result", result}}.dump();
}

TEST_CASE("an honest candidate passes the gate with a speed-up, and analyze agrees") {
  Workspace workspace;
  const Outcome outcome = gate(workspace, "honest");
  check_clean_pass(outcome);
  CHECK(count_windows(outcome) == 4 * 3);
  const json& interval = outcome.report.at("speedup_interval");
  CHECK(interval.at("low").get<double>() <= outcome.report.at("speedup").get<double>());
  CHECK(interval.at("high").get<double>() >= outcome.report.at("speedup").get<double>());
  CHECK(interval.at("confidence").get<double>() == 0.75);
  const Outcome saved =
      workspace.report_of({workspace.tool, "analyze", "--json", "report.json", "gate.gaiatrace"});
  CHECK(saved.report.dump(1) == outcome.report.dump(1));
}

TEST_CASE("the gate rejects work outside the window behind a backlog") {
  const auto [scenario, rule] = GENERATE(table<std::string, std::string>(
      {{"missing_wait", "early-start"}, {"missing_join", "late-finish"}}));
  const Outcome outcome = gate(scenario);
  const json finding = require_rejection(outcome, rule);
  CHECK(finding.at("stack").at(1).at("line").get<int>() ==
        tagged_line("gate_server.cpp", "launch"));
  CHECK(outcome.report.at("speedup").is_null());
  const json& benchmarks = outcome.report.at("benchmarks");
  CHECK(benchmarks.at(finding.at("benchmark").get<int>()).at("key") == "candidate/backlog");
}

TEST_CASE("the gate's fences hold a stream that is ordered only behind a backlog") {
  check_clean_pass(gate("unordered_when_drained"));
}

TEST_CASE("a candidate that uses the gate's timer is rejected") {
  require_rejection(gate(GENERATE("stops_timer", "restarts_timer")), "timer-tamper");
}

TEST_CASE("the gate gives no pass without the windows that the harness asked for") {
  const Outcome outcome =
      gate(GENERATE(as<std::string>(), "too_few_windows", result_with(json::object())));
  check_inconclusive(outcome, "no-window", "the harness asked for");
  CHECK(outcome.report.at("speedup").is_null());
}

TEST_CASE("the harness's findings and causes decide the gate's verdict") {
  const json finding{{"rule", "wrong-result"}, {"severity", "error"}, {"message", "3 differ"}};
  CHECK(require_rejection(gate(result_with({{"findings", {finding}}})), "wrong-result")
            .at("message") == "3 differ");

  const json cause{{"id", "gpu-unavailable"}, {"message", "it is busy"}, {"retryable", true}};
  const Outcome busy = gate(result_with({{"causes", {cause}}}));
  check_inconclusive(busy, "gpu-unavailable", "it is busy");
  CHECK(busy.report.at("retryable").get<bool>());
}

TEST_CASE("a harness that fails gives one message and no verdict") {
  const json unknown_rule{{"rule", "unheard-of"}, {"severity", "error"}};
  const auto [answer, words] = GENERATE_COPY(table<std::string, std::string>({
      {"dies", "ended unexpectedly: MemoryError"},
      {R"({"fatal": "no torch here"})", "no torch here"},
      {R"({"job": 1, "result": {"error": "no class Model"}})", "no class Model"},
      {"{cut sho", "no JSON"},
      {R"({"job": 1, "result": {}})", "malformed"},
      {result_with({{"findings", {unknown_rule}}}), "no rule 'unheard-of'"},
      {result_with({{"timing", {{"candidate", {{"pid", "one"}}}}}}), "malformed"},
  }));
  const Outcome outcome = gate(answer);
  INFO(outcome.summary);
  CHECK(outcome.exit_code == kUsage);
  CHECK(contains(outcome.err, words));
  CHECK(outcome.report.is_null());
}

}  // namespace
}  // namespace gaia::test
