// Asking gaia-trace to stop: the program hears of it, and there is a report that is no pass.
#include <sys/stat.h>

#include <csignal>

#include "tests/support/catch.h"
#include "tests/support/endings.h"
#include "tests/support/job.h"
#include "tests/support/verdicts.h"

namespace gaia::test {
namespace {

constexpr char kControlC = '\x03';

TEST_CASE("Ctrl-C at a terminal ends every process and gives a report") {
  const std::string twin = GENERATE("honest", "flawed");
  const Workspace workspace;
  Job job(workspace, tool_on(workspace, ending("wait_with_daemon", twin)), Job::Terminal::own);
  job.await_ready();
  job.type(kControlC);
  const Outcome outcome = job.finish();
  if (twin == "honest") {
    check_inconclusive(outcome, "program-failed", "SIGINT");
  } else {
    require_rejection(outcome, "early-start");
  }
  CHECK(count_launches(workspace) == kAllLaunches);
}

TEST_CASE("a program that catches Ctrl-C and exits with 0 does not pass") {
  const std::string scenario = GENERATE("catch", "catch_in_own_group");
  const Command command = GENERATE(Command{}, Command{"verify"});
  const Workspace workspace;
  Job job(workspace, tool_on(workspace, ending(scenario), command), Job::Terminal::own);
  job.await_ready();
  job.type(kControlC);
  const Outcome outcome = job.finish();
  check_inconclusive(outcome, "interrupted", "SIGINT");
  CHECK(outcome.out == "!");
  check_inconclusive(workspace.analyze(kTraceName), "interrupted", "SIGINT");
}

TEST_CASE("a terminal that hangs up reaches the program") {
  const Workspace workspace;
  Job job(workspace, tool_on(workspace, ending("catch")), Job::Terminal::own);
  job.await_ready();
  job.hang_up();
  const Outcome outcome = job.finish();
  check_inconclusive(outcome, "interrupted", "SIGHUP");
  CHECK(outcome.out == "!");
}

TEST_CASE("a signal for gaia-trace alone is passed on") {
  const auto [signal, name] = GENERATE(table<int, std::string>(
      {{SIGINT, "SIGINT"}, {SIGTERM, "SIGTERM"}, {SIGHUP, "SIGHUP"}, {SIGQUIT, "SIGQUIT"}}));
  const Workspace workspace;
  Job job(workspace, tool_on(workspace, ending("catch")));
  job.await_ready();
  job.signal(signal);
  const Outcome outcome = job.finish();
  check_inconclusive(outcome, "interrupted", name);
  CHECK(outcome.out == "!");
}

TEST_CASE("a program that ignores the signal is killed", "[unsanitized]") {
  const Workspace workspace;
  Job job(workspace, tool_on(workspace, ending("ignore_with_daemon")));
  job.await_ready();
  job.signal_group(SIGTERM);
  const Outcome outcome = job.finish();
  check_inconclusive(outcome, "interrupted", "SIGTERM");
  check_inconclusive(outcome, "program-failed", "SIGKILL");
  CHECK(count_launches(workspace) == kAllLaunches);
}

TEST_CASE("under nohup a hang-up interrupts nothing") {
  const Workspace workspace;
  const Command script{"sh", "-c", R"(kill -HUP 0; exec "$@")", "sh"};
  check_clean_pass(
      Job(workspace, joined({{"nohup"}, tool_on(workspace, joined({script, ending("return")}))}))
          .finish());
}

TEST_CASE("a signal while the trace is packed or saved does not lose it") {
  // The run's ending is the last thing to be written before the packing.
  const std::string files = GENERATE("*/run-1/ending", "*/run.gaiatrace");
  const int signal = GENERATE(as<int>(), SIGINT, SIGTERM);
  Workspace workspace;
  workspace.inject_disk_fault({{"FILES", files},
                               {"BEYOND", files.ends_with("ending") ? "0" : "1000"},
                               {"SIGNAL", std::to_string(signal)}});
  require_rejection(Job(workspace, tool_on(workspace, ending("return", "flawed"))).finish(),
                    "early-start");
  CHECK(count_launches(workspace) == kAllLaunches);
}

TEST_CASE("a signal between verify's runs ends it without a pass") {
  Workspace workspace;
  workspace.inject_disk_fault({{"FILES", "*/run-1/ending"}, {"SIGNAL", std::to_string(SIGINT)}});
  const Outcome outcome = Job(workspace, tool_on(workspace, ending("return"), {"verify"})).finish();
  INFO(outcome.summary);
  CHECK(outcome.exit_code == kInconclusive);
  CHECK(workspace.analyze(kTraceName).report == outcome.report);
}

TEST_CASE("output that nobody reads does not keep gaia-trace from stopping") {
  const Workspace workspace;
  REQUIRE(mkfifo((workspace.folder / "stalled").c_str(), 0600) == 0);
  // This is more than one pipe holds, and less than two.
  const Command flood{"sh", "-c", "head -c 100000 /dev/zero; echo >&9; exec sleep 1000"};
  Job job(workspace, tool_on(workspace, flood, {"--claim", "(\\d+) (us)"}), Job::Terminal::none,
          "1<>stalled");
  job.await_ready();
  job.signal(SIGTERM);
  check_inconclusive(job.finish(), "interrupted", "SIGTERM");
}

}  // namespace
}  // namespace gaia::test
