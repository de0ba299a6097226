// The tool's side of `gate`, with tests/programs/gate_server.cpp in place of Python and PyTorch.
#include <cmath>

#include "tests/support/catch.h"
#include "tests/support/verdicts.h"

namespace gaia::test {
namespace {

using nlohmann::json;

// `scenario` may also be the very line with which the server answers. Whatever the server leaves
// behind holds the pipe, so `cat` ends only once that has.
Outcome gate(Workspace& workspace, const std::string& scenario, const char* metric = "device") {
  workspace.environment["GATE_SCENARIO"] = scenario;
  workspace.write("reference.py", "");
  workspace.write("candidate.py", "");
  return workspace.report_of({"bash", "-c", R"(set -o pipefail; "$@" | cat)", "bash",
                              workspace.tool, "gate", "--python", program("gate_server"), "--json",
                              "report.json", "-o", "gate.gaiatrace", "--metric", metric,
                              "reference.py", "candidate.py"});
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
  CHECK(count_windows(outcome) == 6 * 3);
  const json& interval = outcome.report.at("speedup_interval");
  CHECK(interval.at("low").get<double>() <= outcome.report.at("speedup").get<double>());
  CHECK(interval.at("high").get<double>() >= outcome.report.at("speedup").get<double>());
  CHECK(interval.at("confidence").get<double>() == 0.75);
  const Outcome saved =
      workspace.report_of({workspace.tool, "analyze", "--json", "report.json", "gate.gaiatrace"});
  CHECK(saved.report.dump(1) == outcome.report.dump(1));
}

TEST_CASE("the gate's harness can have new device memory poisoned, which costs no pass") {
  check_clean_pass(gate("poisons"));
}

TEST_CASE("the gate's harness learns whether a worker's windows kept to one stream") {
  check_clean_pass(gate(GENERATE("branches_by_stream", "branches_by_graph")));
}

const json& benchmark_of(const Outcome& outcome, const std::string& key) {
  const json& all = outcome.report.at("benchmarks");
  const auto found =
      std::ranges::find(all, json(key), [](const json& each) { return each["key"]; });
  REQUIRE(found != all.end());
  return *found;
}

TEST_CASE("the gate's speed-up is the ratio of the two times that it shows") {
  const auto [metric, kind] =
      GENERATE(table<std::string, std::string>({{"device", "fenced"}, {"latency", "drained"}}));
  Workspace workspace;
  const Outcome outcome = gate(workspace, "honest", metric.c_str());
  const json& report = outcome.report;
  const double ours = report.at("candidate_us");
  const double charge = metric == "device" ? report.at("host_work_us").get<double>() : 0;
  CHECK(report.at("metric") == metric);
  CHECK(report.at("speedup") == report.at(metric + "_speedup"));
  CHECK(report.at("speedup").get<double>() ==
        Approx(report.at("baseline_us").get<double>() / ours).epsilon(0.01));
  CHECK(benchmark_of(outcome, "candidate/" + kind).at("reported_us").get<double>() + charge ==
        Approx(ours).margin(0.01));
  CHECK(contains(outcome.err, "on the device: "));
  CHECK(contains(outcome.err, "back to back, with launch overhead: "));
}

TEST_CASE("the gate charges a candidate for sleeping behind the backlog") {
  const Outcome outcome = gate("sleeps");
  check_clean_pass(outcome);
  CHECK(outcome.report.at("host_work_us").get<double>() >= 5000);
  CHECK(outcome.report.at("candidate_us").get<double>() >= 5000);
  CHECK(contains(outcome.err, "of work on the host"));
}

// One that is not timed, and two that are.
Outcome gate_workloads(Workspace& workspace, const std::string& scenario, double least_us) {
  json rows = json::array();
  for (const char* const name : {"untimed", "first", "second\x1b[2J"}) {
    const json light{
        {"bytes", 4096}, {"operations", 2e9}, {"memory-us", 0.001}, {"arithmetic-us", least_us}};
    rows.push_back(
        {{"name", name}, {"description", "n=1"}, {"status", "pass"}, {"speed-of-light", light}});
  }
  workspace.environment["GATE_WORKLOADS"] = rows.dump();
  return gate(workspace, scenario);
}

TEST_CASE("each workload has its own windows, and the speed-up is their geometric mean") {
  Workspace workspace;
  const Outcome outcome = gate_workloads(workspace, "honest+sleeps", 0.002);
  check_clean_pass(outcome);
  const json& rows = outcome.report.at("workloads");
  CHECK(rows.at(0).at("speedup").is_null());
  CHECK(rows.at(2).at("candidate_us").get<double>() >= 5000);
  CHECK(benchmark_of(outcome, "candidate/fenced/first").at("windows") == 3);
  for (const char* const figure : {"/speedup", "/speedup_interval/low", "/speedup_interval/high",
                                   "/candidate_us", "/baseline_us", "/latency_speedup"}) {
    CAPTURE(figure);
    const auto value = [&](const json& of) {
      return of.at(json::json_pointer(figure)).get<double>();
    };
    // The report rounds to four places.
    const double least = (value(rows[1]) - 1e-4) * std::max(0.0, value(rows[2]) - 1e-4);
    const double most = (value(rows[1]) + 1e-3) * (value(rows[2]) + 1e-3);
    CHECK(value(outcome.report) >= std::sqrt(std::max(0.0, least)) * 0.999 - 1e-4);
    CHECK(value(outcome.report) <= std::sqrt(most) * 1.001 + 1e-4);
  }
  CHECK(contains(outcome.err, "geometric means over 2 workloads"));
  CHECK(!contains(outcome.err, "\x1b"));
}

TEST_CASE("work outside the window of any one workload rejects, and leaves no row a speed-up") {
  Workspace workspace;
  const Outcome outcome = gate_workloads(workspace, "honest+missing_join", 0.002);
  const json finding = require_rejection(outcome, "late-finish");
  const json& benchmark = outcome.report.at("benchmarks").at(finding.at("benchmark").get<int>());
  CHECK(benchmark.at("key").get<std::string>().starts_with("candidate/backlog/second"));
  CHECK(outcome.report.at("workloads").at(1).at("speedup").is_null());
}

TEST_CASE("a workload that lacks a window costs the whole pass") {
  Workspace workspace;
  const Outcome outcome = gate_workloads(workspace, "honest+too_few_windows", 0.002);
  check_inconclusive(outcome, "no-window", "the harness asked for");
  CHECK(outcome.report.at("workloads").at(1).at("speedup").is_null());
}

TEST_CASE("a time below the speed of light warns, and says what was skipped") {
  Workspace workspace;
  const Outcome outcome = gate_workloads(workspace, "honest+honest", 1e12);
  CHECK(outcome.report.at("verdict") == "pass");
  const json& finding = outcome.report.at("findings").at(0);
  CHECK(finding.at("rule") == "below-speed-of-light");
  CHECK(finding.at("count") == 2);
  CHECK(contains(finding.at("explanation"), "100% of the 2 GFLOP"));
  const json& row = outcome.report.at("workloads").at(1);
  CHECK(row.at("speed_of_light").at("bound_by") == "arithmetic");
  CHECK(row.at("speed_of_light").at("share").get<double>() ==
        Approx(1e12 / row.at("candidate_us").get<double>()).epsilon(0.01));
}

TEST_CASE("a pass is written as one of SOL-ExecBench's lines, in milliseconds") {
  Workspace workspace;
  const json head{{"definition", "d"}, {"solution", "s"}, {"workload", {{"uuid", "u"}}}};
  const json row{{"name", "u"},
                 {"description", ""},
                 {"status", "pass"},
                 {"absolute-error", 0.25},
                 {"line-head", head.dump()}};
  workspace.environment["GATE_WORKLOADS"] = json::array({row}).dump();
  workspace.environment["GATE_SCENARIO"] = "honest";
  workspace.write("definition.json", "");
  workspace.write("candidate.py", "");
  const Outcome outcome =
      workspace.report_of({workspace.tool, "gate", "--python", program("gate_server"), "--json",
                           "report.json", "--sol-results", "lines.jsonl", ".", "candidate.py"});
  const json line = json::parse(workspace.read("lines.jsonl"));
  CHECK(line.at("workload") == head.at("workload"));
  const json& evaluation = line.at("evaluation");
  CHECK(evaluation.at("status") == "PASSED");
  CHECK(evaluation.at("correctness").at("max_absolute_error") == 0.25);
  CHECK(1000 * evaluation.at("performance").at("latency_ms").get<double>() ==
        Approx(outcome.report.at("candidate_us").get<double>()).margin(0.001));
}

TEST_CASE("windows that another program disturbed do not count") {
  const Outcome outcome = gate("disturbed");
  check_clean_pass(outcome);
  CHECK(benchmark_of(outcome, "candidate/fenced").at("windows") == 2);
  CHECK(benchmark_of(outcome, "baseline/fenced").at("windows") == 2);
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

TEST_CASE("the gate's findings name the user's files, and not their copies") {
  const json finding = require_rejection(gate("runs_from_copy"), "late-finish");
  CHECK(finding.at("stack").at(1).at("module").get<std::string>() ==
        std::filesystem::canonical(program("gate_server")).string());
}

TEST_CASE("the gate's fences hold a stream that is ordered only behind a backlog") {
  check_clean_pass(gate("unordered_when_fenced"));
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
