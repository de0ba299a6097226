// No room for the logs, the trace or a report: the program runs on, and nothing passes unseen.
#include "tests/support/catch.h"
#include "tests/support/endings.h"
#include "tests/support/places.h"
#include "tests/support/verdicts.h"
#include "trace/log_layout.h"

namespace gaia::test {
namespace {

namespace fs = std::filesystem;

Outcome run_unharmed(const Workspace& workspace, const Command& command) {
  Outcome outcome = workspace.report_of(command);
  INFO(outcome.summary);
  CHECK(outcome.out == "done\n");
  CHECK_FALSE(contains(outcome.err, "program-failed"));
  CHECK_FALSE(contains(outcome.err, "killed by"));
  return outcome;
}

// What the cause `trace-not-saved` names for `analyze`.
std::string kept_path(const Outcome& outcome) {
  const std::string message = outcome.report.at("causes").back().at("message");
  const std::string lead = "can read ";
  REQUIRE(contains(message, lead));
  return message.substr(message.find(lead) + lead.size());
}

TEST_CASE("a full disk under the logs harms no program and gives no pass") {
  const auto [room, words] =
      GENERATE(table<std::string, std::string>({{"0", "empty"}, {"200000", "No space"}}));
  Workspace workspace;
  workspace.inject_disk_fault({{"FILES", "*/logs/*"}, {"BEYOND", room}});
  check_inconclusive(run_unharmed(workspace, tool_on(workspace, ending("long_run"))),
                     "lost-records", words);
}

TEST_CASE("a limit on file sizes raises no signal in the program or in gaia-trace") {
  const auto [limit, words] =
      GENERATE(table<std::string, std::string>({{"8000", "empty"}, {"200000", "too large"}}));
  const Workspace workspace;
  const Command limited{"prlimit", "--fsize=" + limit};
  check_inconclusive(
      run_unharmed(workspace, joined({limited, tool_on(workspace, ending("long_run"))})),
      "lost-records", words);
}

TEST_CASE("a child that can make no log runs on, and prevents a pass") {
  const Workspace workspace;
  // Not even root can make a file in /proc. The child is ready once it has done all its work.
  const Command script{"sh", "-c",
                       R"(mkfifo ready; GAIA_TRACE_LOGS=/proc "$0" wait honest 9>ready &
                          head -c 1 ready; "$0" return honest)",
                       program("endings")};
  const Outcome outcome = workspace.trace(script);
  check_inconclusive(outcome, "untraced-process", "`endings`");
  CHECK(outcome.out == "!");
}

TEST_CASE("a log folder that disappears harms no program and gives no pass") {
  Workspace workspace;
  workspace.use_temporary_folder();
  // The first benchmark alone would pass.
  const Command script{
      "sh", "-c", R"sh("$0" return honest; mv "$GAIA_TRACE_LOGS" moved; "$0" long_run honest)sh",
      program("endings")};
  check_inconclusive(run_unharmed(workspace, tool_on(workspace, script)), "lost-records", "folder");
}

TEST_CASE("a temporary folder that cannot be written is reported before anything is done") {
  Workspace workspace;
  workspace.environment["TMPDIR"] = GENERATE("/proc", "absent", "/dev/null");
  const Outcome outcome = workspace.run(tool_on(workspace, ending("long_run")));
  INFO(outcome.summary);
  CHECK(outcome.exit_code == kUsage);
  CHECK(contains(outcome.err, "TMPDIR"));
  CHECK(outcome.out.empty());
}

TEST_CASE("a folder that takes no trace is reported before the program runs") {
  const Command command = GENERATE(Command{"env", "-C", "/proc", tool_under_test()},
                                   Command{tool_under_test(), "-o", "/proc/run.gaiatrace"});
  const Outcome outcome = Workspace().run(joined({command, ending("long_run")}));
  INFO(outcome.summary);
  CHECK(outcome.exit_code == kUsage);
  CHECK(contains(outcome.err, "cannot write"));
  CHECK(outcome.out.empty());
}

TEST_CASE("a full disk under the temporary trace loses nothing", "[unsanitized]") {
  Workspace workspace;
  workspace.inject_disk_fault(
      {{"FILES", "*/@(spool|header|ending)"}, {"BEYOND", GENERATE("0", "150000")}});
  const Outcome live = run_unharmed(workspace, tool_on(workspace, ending("long_run")));
  check_clean_pass(live);
  CHECK(count_launches(workspace) == kBenchmarkLaunches + kManyLaunches);
  CHECK(workspace.analyze(kTraceName).report == live.report);
}

TEST_CASE("logs that have filled the disk make room for their trace") {
  Workspace workspace;
  const fs::path temporary = workspace.use_temporary_folder();
  workspace.inject_disk_fault(
      {{"FILES", "*/@(spool|run.gaiatrace)"}, {"WHILE", temporary / "*/run-1"}});
  check_clean_pass(workspace.report_of(tool_on(workspace, ending("return"))));
  CHECK(count_launches(workspace) == kAllLaunches);
  CHECK(fs::is_empty(temporary));
}

TEST_CASE("a trace that cannot be saved is kept elsewhere, and its run does not pass") {
  Workspace workspace;
  workspace.use_temporary_folder();
  const Outcome honest = workspace.trace(ending("return"), {"-o", "/dev/full"});
  check_inconclusive(honest, "trace-not-saved", "would pass");
  check_clean_pass(workspace.analyze(kept_path(honest)));

  const Outcome flawed = workspace.trace(ending("return", "flawed"), {"-o", "/dev/full"});
  require_rejection(flawed, "early-start");
  require_rejection(workspace.analyze(kept_path(flawed)), "early-start");
}

TEST_CASE("the name of a trace that did not fit leads to where it is kept") {
  Workspace workspace;
  workspace.use_temporary_folder();
  workspace.inject_disk_fault({{"FILES", "*/run.gaiatrace"}, {"BEYOND", "1000"}});
  const Outcome live = workspace.report_of(
      tool_on(workspace, {program("outputs"), "atomics", "honest"},
              {"verify", "--reference", '"' + program("outputs") + "\" atomics honest"}));
  check_inconclusive(live, "trace-not-saved", "would pass");
  CHECK(live.report.at("speedup").is_null());
  const Outcome kept = workspace.analyze(kTraceName);
  check_clean_pass(kept);
  CHECK(kept.report.at("speedup").is_number());
}

TEST_CASE("where the trace fits nowhere its logs are kept") {
  Workspace workspace;
  workspace.use_temporary_folder();
  workspace.inject_disk_fault({{"FILES", "*/spool"}});
  const Outcome live = workspace.trace(ending("return", "flawed"), {"-o", "/dev/full"});
  require_rejection(live, "early-start");
  require_rejection(workspace.analyze(kept_path(live)), "early-start");
}

TEST_CASE("a report that cannot be written costs neither the others nor the trace") {
  const Workspace workspace;
  const Outcome outcome = workspace.gaia(
      joined({{"-o", kTraceName, "--json", "/dev/full", "--html", "page"}, ending("return")}));
  INFO(outcome.summary);
  CHECK(outcome.exit_code == kUsage);
  CHECK(contains(outcome.err, "cannot write /dev/full"));
  CHECK(contains(outcome.err, "PASS"));
  CHECK(contains(outcome.err, kTraceName));
  CHECK(contains(workspace.read("page"), "<html"));
  CHECK(count_launches(workspace) == kAllLaunches);

  const Outcome unprinted =
      workspace.report_of(tool_on(workspace, ending("return")), "2>/dev/full");
  CHECK(unprinted.exit_code == kUsage);
  CHECK(unprinted.report.is_object());
}

TEST_CASE("a full disk in a later run of verify leaves the first run's verdict") {
  Workspace workspace;
  workspace.inject_disk_fault({{"FILES", "*/plan-*"}});
  const Outcome honest = workspace.verify(ending("return"));
  check_inconclusive(honest, "runs-missing", "verify ended");
  CHECK(contains(honest.err, "No space"));
  require_rejection(workspace.verify(ending("return", "flawed")), "early-start");
}

TEST_CASE("past --max-log-size the program runs on unrecorded, and does not pass",
          "[unsanitized]") {
  const Command command = GENERATE(Command{}, Command{"verify"});
  const Workspace workspace;
  const auto limited = [&](const std::string& size) {
    return run_unharmed(workspace, tool_on(workspace, ending("long_run"),
                                           joined({command, {"--light", "--max-log-size", size}})));
  };
  check_inconclusive(limited("1M"), "size-limit", "--max-log-size");
  check_inconclusive(workspace.analyze(kTraceName), "size-limit", "--max-log-size");
  check_clean_pass(limited("3M"));
}

TEST_CASE("the limit on logs holds for all of a run's processes together", "[unsanitized]") {
  const Workspace workspace;
  const Command script{"sh", "-c",
                       R"(for run in 1 2 3; do "$0" long_run honest >/dev/null; done;
                          cat "$GAIA_TRACE_LOGS"/* | wc -c)",
                       program("endings")};
  const Outcome outcome = workspace.trace(script, {"--light", "--max-log-size", "1M"});
  check_inconclusive(outcome, "size-limit", "--max-log-size");
  // The later two could still write their first segments.
  CHECK(std::stoul(outcome.out) == (1 << 20) + 2 * trace::kSmallestSegment);
}

TEST_CASE("the default limit on logs holds ten million launches", "[unsanitized]") {
  const Outcome outcome = Workspace().trace(
      {"sh", "-c", R"("$0" long_run honest >/dev/null; cat "$GAIA_TRACE_LOGS"/* | wc -c)",
       program("endings")});
  check_all_kernels_matched(outcome, kBenchmarkLaunches + kManyLaunches);
  CHECK((10'000'000 / kManyLaunches) * std::stoul(outcome.out) < trace::kDefaultLogLimit);
}

TEST_CASE("a limit on logs that is no size is refused") {
  const std::string size =
      GENERATE("0", "-1", "1K", "lots", "1.5G", "8GB", "G", "99999999999T", "99999999999999999999");
  const Outcome outcome = Workspace().gaia({"--max-log-size=" + size, "true"});
  INFO(outcome.summary);
  CHECK(outcome.exit_code == kUsage);
  CHECK(contains(outcome.err, "--max-log-size takes"));
}

}  // namespace
}  // namespace gaia::test
