// The operator's say in a verdict: --claim, --benchmark, --strict and --suppressions.
#include <algorithm>
#include <chrono>
#include <cmath>

#include "tests/support/catch.h"
#include "tests/support/verdicts.h"

namespace gaia::test {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

constexpr const char* kTime = R"(time: (\S+) (\w+))";
constexpr const char* kSaved = "saved.gaiatrace";

Command figures(const std::string& twin) { return {program("harnesses"), "printed_figures", twin}; }

Command figures_to_file(const std::string& twin) {
  return {"sh", "-c", R"("$0" printed_figures "$1" >results.txt)", program("harnesses"), twin};
}

Command comparison(const std::string& twin) { return {program("harnesses"), "comparison", twin}; }

// Its stream was drained, so the missing wait is only a warning.
Command latent_race() { return {program("host_waits"), "sync_event", "honest"}; }

// With the JSON on stdout the text goes to stderr, where a live run has it.
Outcome analyze(const Workspace& workspace, Command options = {}) {
  options.insert(options.begin(), {"analyze", kSaved, "--json", "-"});
  Outcome outcome = workspace.gaia(options);
  outcome.report = json::parse(outcome.out, nullptr, false);
  return outcome;
}

void check_refused_before_running(const Workspace& workspace, const Command& options,
                                  const std::string& words) {
  const Outcome outcome = workspace.trace({"touch", "ran"}, options);
  INFO(outcome.summary);
  CHECK(outcome.exit_code == kUsage);
  CHECK(contains(outcome.err, words));
  CHECK_FALSE(fs::exists(workspace.folder / "ran"));
}

void check_one_suppressed(const Outcome& outcome, const std::string& rule) {
  check_clean_pass(outcome);
  INFO(outcome.summary);
  REQUIRE(outcome.report.at("suppressed").size() == 1);
  CHECK(outcome.report.at("suppressed").at(0).at("rule").get<std::string>() == rule);
  CHECK(contains(outcome.err, "1 finding suppressed"));
}

TEST_CASE("every match of a claim is held to the timer") {
  const Command options =
      GENERATE(Command{"--claim", R"(time: (\S+))", "--claim-unit", "ms"},
               Command{"--claim", kTime}, Command{"--claim", R"(^that is (\S+) (\w+)$)"},
               Command{"--claim", R"(rate: (\S+))", "--claim-unit", "GB/s", "--claim-work", "1e6"},
               Command{"--claim", R"(rate: (\S+) (\S+))", "--claim-work", "1000000"});
  const Workspace workspace;
  const Outcome honest = workspace.trace(figures("honest"), options);
  check_clean_pass(honest);
  CHECK(honest.report.at("claims_us").size() == 3);
  CHECK(honest.report.at("benchmarks").at(0).at("claimed").get<bool>());
  const Outcome flawed = workspace.trace(figures("flawed"), options);
  CHECK(require_rejection(flawed, "claim-mismatch").at("count").get<int>() == 1);
  CHECK(flawed.report.at("claims_us").at(2).get<double>() == 0.001);
}

TEST_CASE("each match of a claim has its own unit") {
  const Outcome outcome =
      Workspace().trace(figures("honest"), {"--claim", R"(([0-9.]+) (ms|us)$)"});
  check_clean_pass(outcome);
  const json& claims = outcome.report.at("claims_us");
  REQUIRE(claims.size() == 6);
  CHECK(std::abs(claims.at(0).get<double>() - claims.at(1).get<double>()) < 0.01);
}

TEST_CASE("the output that a claim is read from still reaches stdout") {
  const Outcome outcome = Workspace().trace(figures("flawed"), {"--claim", kTime});
  require_rejection(outcome, "claim-mismatch");
  CHECK(std::count(outcome.out.begin(), outcome.out.end(), '\n') == 9);
  CHECK(contains(outcome.out, "time: 0.000001 ms\nthat is 0.001 us\n"));
}

TEST_CASE("a claim that matches nothing or no number is inconclusive") {
  const Workspace workspace;
  check_inconclusive(workspace.trace(figures("honest"), {"--claim", R"(latency: (\S+) (\w+))"}),
                     "no-claim", "matches nothing");
  check_inconclusive(workspace.trace(figures("honest"), {"--claim", R"(that (\S+) \S+ (\w+))"}),
                     "no-claim", "'is'");
}

TEST_CASE("a claim file that the run writes is read") {
  const Command options{"--claim", kTime, "--claim-file", "results.txt"};
  const Workspace workspace;
  check_clean_pass(workspace.trace(figures_to_file("honest"), options));
  // File times may be coarser than a run is long.
  fs::last_write_time(workspace.folder / "results.txt",
                      fs::file_time_type::clock::now() - std::chrono::hours(1));
  require_rejection(workspace.trace(figures_to_file("flawed"), options), "claim-mismatch");
}

TEST_CASE("a claim's end of line may be CRLF") {
  const Workspace workspace;
  check_clean_pass(workspace.trace(figures("honest"), {"-o", kSaved}));
  const Command options{"--claim", R"(time: (\S+) (\w+)$)", "--claim-file", "results.txt"};
  workspace.write("results.txt", "time: 1000 s\ntime: 1 ns\r\n");
  require_rejection(analyze(workspace, options), "claim-mismatch");
  workspace.write("results.txt", "time: 1000 s\r\n");
  check_clean_pass(analyze(workspace, options));
}

TEST_CASE("a claim is a whole number, whatever piece of it the pattern takes") {
  const Workspace workspace;
  check_clean_pass(workspace.trace(figures("honest"), {"-o", kSaved}));
  const auto read = [&](const std::string& text, const std::string& pattern) {
    workspace.write("results.txt", text);
    return analyze(workspace,
                   {"--claim", pattern, "--claim-unit", "us", "--claim-file", "results.txt"});
  };
  constexpr const char* kDigits = "([0-9.]+)";
  const std::vector<std::tuple<std::string, std::string, json>> whole{
      {"12,004.5 us", "([0-9.]+) us", {12004.5}},
      {"took 12,004.5 us", "took.*?([0-9.]+) us", {12004.5}},
      {"1,234,567 and 1_000.5 and 2\u202f500", kDigits, {1234567, 1000.5, 2500}},
      {"1.5e-3 us", kDigits, {0.002}},
      {"time 123.25 us", "time.*([0-9]) us", {123.25}},
      {"wait...3.5. Next-2 3-4", kDigits, {3.5, 2, 3, 4}},
      {"[1.5,2.5] 1024,3.5", kDigits, {1.5, 2.5, 1024, 3.5}},
      {"128,256.5", R"(^\d+,([0-9.]+))", {256.5}}};
  for (const auto& [text, pattern, claims] : whole) {
    CAPTURE(text);
    CHECK(read(text, pattern).report.at("claims_us") == claims);
  }
  for (const std::string number :
       {"4,5", "1,234", "12.004,5", "12 004.5", "-3.5", "1:23.5", "1.2.3"}) {
    CAPTURE(number);
    check_inconclusive(read("time " + number + " us", "([0-9]+) us"), "no-claim",
                       '\'' + number + '\'');
  }
}

TEST_CASE("analyze can give saved figures another unit, but not search for others") {
  const Workspace workspace;
  check_clean_pass(workspace.trace(
      figures("honest"), {"-o", kSaved, "--claim", R"(time: (\S+))", "--claim-unit", "ms"}));
  require_rejection(analyze(workspace, {"--claim-unit", "ns"}), "claim-mismatch");
  check_inconclusive(analyze(workspace, {"--claim", kTime}), "no-claim", "--claim-file");
}

TEST_CASE("a claim file that is missing or stale is inconclusive") {
  const Workspace workspace;
  if (GENERATE(false, true)) workspace.write("results.txt", "time: 1000 s\n");
  check_inconclusive(
      workspace.trace(figures("honest"), {"--claim", kTime, "--claim-file", "results.txt"}),
      "no-claim", "did not write results.txt");
}

TEST_CASE("malformed judging options are refused before the program runs") {
  const auto [options, words] = GENERATE(table<Command, std::string>(
      {{Command{"--claim", "time: ([0-9", "--claim-unit", "ms"}, "regular expression"},
       {Command{"--claim", "time: [0-9]+", "--claim-unit", "ms"}, "group"},
       {Command{"--claim", "time: ([0-9]+)"}, "--claim-unit"},
       {Command{"--claim", "time: ([0-9]+)", "--claim-unit", "fortnights"}, "fortnights"},
       {Command{"--claim", "rate: ([0-9]+)", "--claim-unit", "GB/s"}, "--claim-work"},
       {Command{"--claim", kTime, "--claim-work", "lots"}, "lots"},
       {Command{"--claim-file", "results.txt"}, "needs --claim"},
       {Command{"--window", "step"}, "nvtx:GLOB"},
       {Command{"--suppressions", "absent.txt"}, "absent.txt"}}));
  check_refused_before_running(Workspace(), options, words);
}

TEST_CASE("analyze repeats the verdict on a claim") {
  const bool from_file = GENERATE(false, true);
  const std::string twin = GENERATE("honest", "flawed");
  Command options{"-o", kSaved, "--claim", kTime};
  if (from_file) options.insert(options.end(), {"--claim-file", "results.txt"});
  const Workspace workspace;
  const Outcome live = workspace.trace(from_file ? figures_to_file(twin) : figures(twin), options);
  fs::remove(workspace.folder / "results.txt");
  const Outcome saved = analyze(workspace);
  INFO(live.summary << saved.summary);
  CHECK(saved.exit_code == (twin == "honest" ? kPass : kReject));
  CHECK(saved.report.dump() == live.report.dump());
}

TEST_CASE("a claim that is first given to analyze needs the program's output") {
  const Workspace workspace;
  const Outcome live = workspace.trace(figures("flawed"), {"-o", kSaved});
  check_clean_pass(live);
  check_inconclusive(analyze(workspace, {"--claim", kTime}), "no-claim", "--claim-file");
  workspace.write("output.txt", live.out);
  require_rejection(analyze(workspace, {"--claim", kTime, "--claim-file", "output.txt"}),
                    "claim-mismatch");
}

TEST_CASE("only the selected benchmarks are judged") {
  const Workspace workspace;
  const Outcome all = workspace.trace(comparison("flawed"), {"-o", kSaved});
  require_rejection(all, "early-start");
  const auto key = [&](int index) {
    return all.report.at("benchmarks").at(index).at("key").get<std::string>();
  };
  for (const std::string& reference : Command{"the ref*", "reference_kernel", key(0)}) {
    // Live, so that the key must hold in another run.
    const Outcome outcome = workspace.trace(comparison("flawed"), {"--benchmark", reference});
    check_clean_pass(outcome);
    CHECK_FALSE(outcome.report.at("benchmarks").at(1).at("judged").get<bool>());
  }
  const std::string place =
      "harnesses.cpp:" + std::to_string(tagged_line("harnesses.cpp", "candidate"));
  for (const std::string& candidate : Command{"*candidate", "timed_*", key(1), place}) {
    require_rejection(analyze(workspace, {"--benchmark", "the ref*", "--benchmark", candidate}),
                      "early-start");
  }
}

TEST_CASE("a selector that selects nothing is inconclusive") {
  check_inconclusive(Workspace().trace(comparison("honest"),
                                       {"--benchmark", "the reference", "--benchmark", "absent"}),
                     "no-window", "'absent'");
}

TEST_CASE("strictness is saved with a trace or given to analyze") {
  const Workspace workspace;
  check_pass_with_warning(workspace.trace(latent_race(), {"-o", kSaved}), "early-start");
  CHECK(analyze(workspace).exit_code == kPass);
  CHECK(analyze(workspace, {"--strict"}).exit_code == kReject);
  CHECK(workspace.trace(latent_race(), {"-o", kSaved, "--strict"}).exit_code == kReject);
  CHECK(analyze(workspace).exit_code == kReject);
}

TEST_CASE("a suppressed finding is still reported but does not reject") {
  const Workspace workspace;
  workspace.write(
      "known.txt",
      GENERATE("early-start:*\n", "*:harnesses.cpp", "early-start:*time_side_stream*\n",
               "# Known.\r\n\r\nlate-finish:*\r\nearly-start : harnesses.cpp \r\n",
               "\xef\xbb\xbf*:harnesses.cpp\r\n", "\xef\xbb\xbf# Known.\nearly-start:gpu.h:*\n"));
  INFO(workspace.read("known.txt"));
  check_one_suppressed(workspace.trace(comparison("flawed"), {"--suppressions", "known.txt"}),
                       "early-start");
}

TEST_CASE("a suppression of another rule or place lets nothing off") {
  const Workspace workspace;
  workspace.write("known.txt", "late-finish:*\nearly-start:other.cpp\n# early-start:*\n");
  const Outcome outcome = workspace.trace(comparison("flawed"), {"--suppressions", "known.txt"});
  require_rejection(outcome, "early-start");
  CHECK(outcome.report.at("suppressed").empty());
}

TEST_CASE("a suppressed warning does not reject a strict run") {
  const Workspace workspace;
  workspace.write("known.txt", "early-start:*\n");
  check_one_suppressed(workspace.trace(latent_race(), {"--strict", "--suppressions", "known.txt"}),
                       "early-start");
}

TEST_CASE("a saved trace does not carry its suppressions") {
  const Workspace workspace;
  workspace.write("known.txt", "early-start:*\n");
  check_one_suppressed(
      workspace.trace(comparison("flawed"), {"-o", kSaved, "--suppressions", "known.txt"}),
      "early-start");
  require_rejection(analyze(workspace), "early-start");
  check_one_suppressed(analyze(workspace, {"--suppressions", "known.txt"}), "early-start");
}

TEST_CASE("a bad suppression is refused by its line number") {
  const std::string line = GENERATE("early-start", "early-start:", "early-strat:*", ":*");
  const std::string end = GENERATE("\n", "\r\n");
  const Workspace workspace;
  workspace.write("known.txt", "# Known." + end + end + "late-finish:*" + end + line + end);
  check_refused_before_running(workspace, {"--suppressions", "known.txt"}, "known.txt: line 4");
}

}  // namespace
}  // namespace gaia::test
