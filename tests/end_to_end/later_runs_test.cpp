// How `verify` starts, shows, ends and saves the runs after the first.
#include "tests/support/catch.h"
#include "tests/support/verdicts.h"

namespace gaia::test {
namespace {

// Of a program that needs no fence, and so no plain run.
constexpr int kFencedRun = 2;
constexpr int kFirstStirredRun = 3;
constexpr int kLastUntimedRun = 6;
constexpr int kLastUntimedRunWithReference = 7;
constexpr int kReferenceFencedRun = 9;

// A script that runs an honest program, and in one of the runs `then` as well.
Command write_script(const Workspace& workspace, int run, const std::string& then) {
  workspace.write("script", '"' + program("outputs") + "\" atomics honest\n" +
                                "if [ $(wc -c <runs) = " + std::to_string(run) + " ]; then\n" +
                                then + "\nfi\n");
  return {"sh", "script"};
}

// Every process of every run holds the pipe, so `cat` ends only once all of them have.
Outcome verify_script_to_the_last_process(const Workspace& workspace, const Command& options) {
  Command command{"bash",   "-c",           R"(set -o pipefail; "$@" 9>&1 | cat)",
                  "bash",   workspace.tool, "verify",
                  "--json", "report.json"};
  command.insert(command.end(), options.begin(), options.end());
  command.insert(command.end(), {"sh", "script"});
  return workspace.report_of(command);
}

TEST_CASE("a timeout in a later run ends its processes and the verification") {
  const Workspace workspace;
  write_script(workspace, kFencedRun, "setsid sleep 1000 & sleep 1000");
  check_inconclusive(verify_script_to_the_last_process(workspace, {"--timeout", "3"}), "timeout",
                     "in the fenced run");
  CHECK(workspace.read("runs").size() == kFencedRun);
}

TEST_CASE("a signal in a later run ends the verification without a pass") {
  const Workspace workspace;
  write_script(workspace, kLastUntimedRun, "kill $PPID; exec sleep 1000");
  check_inconclusive(verify_script_to_the_last_process(workspace, {}), "program-failed", "SIGTERM");
  CHECK(workspace.read("runs").size() == kLastUntimedRun);
}

TEST_CASE("a signal gives no pass even where the program catches it and ends well") {
  const int run =
      GENERATE(as<int>(), kFencedRun, kLastUntimedRunWithReference, kReferenceFencedRun);
  const Workspace workspace;
  write_script(workspace, run, "trap 'exit 0' TERM; kill $PPID; while :; do sleep 0.01; done");
  const Outcome outcome =
      verify_script_to_the_last_process(workspace, {"--reference", "exec sh script"});
  check_inconclusive(outcome, "runs-missing", "verify ended");
  CHECK(outcome.report.at("speedup").is_null());
  CHECK(workspace.read("runs").size() == static_cast<std::size_t>(run));
}

TEST_CASE("a later run that fails is named with its last words, and rejects nothing") {
  const auto [run, name] = GENERATE(table<int, std::string>(
      {{kFencedRun, "the fenced run"}, {kLastUntimedRun, "an untimed run"}}));
  const Workspace workspace;
  const Outcome outcome = workspace.verify(write_script(workspace, run, "echo disk full; exit 7"));
  check_inconclusive(outcome, "program-failed", name);
  CHECK(contains(outcome.report.at("causes").dump(), "disk full"));
}

TEST_CASE("a stirred run that fails is not held against the program") {
  const Workspace workspace;
  check_clean_pass(workspace.verify(write_script(workspace, kFirstStirredRun, "exit 7")));
  CHECK(workspace.read("runs").size() == kLastUntimedRun);
}

TEST_CASE("a stirred run ends early, unless a parent may be waiting for its result") {
  const bool is_child = GENERATE(false, true);
  Workspace workspace;
  workspace.environment["FAKE_CUDA_MEMORY"] = "1000000000";
  // Through a descriptor, since the files of a later run are put back.
  workspace.write("script", (is_child ? "\"" : "exec \"") + program("outputs") +
                                "\" unwritten_half honest >&9\ntrue\n");
  check_clean_pass(workspace.report_of(
      {workspace.tool, "verify", "--json", "report.json", "sh", "script"}, "9>results"));
  const auto results = std::ranges::count(workspace.read("results"), '\n');
  CHECK((results == std::ssize(workspace.read("runs"))) == is_child);
}

TEST_CASE("the program's files end as its first run left them") {
  const Workspace workspace;
  workspace.write("results.csv", "header\n");
  workspace.write("latest", "none\n");
  workspace.write("script", '"' + program("outputs") + R"(" atomics honest
    run=$(wc -c <runs)
    echo "row $run" >>results.csv
    echo "$run" >overwritten
    mv latest previous
    echo "$run" >draft && mv draft latest
    mkdir "folder-$run" && echo "$run" >"folder-$run/file"
    rm -f "folder-$((run - 1))/file"
  )");
  check_clean_pass(workspace.verify({"sh", "script"}));
  CHECK(workspace.read("runs").size() == kLastUntimedRun);
  CHECK(workspace.read("results.csv") == "header\nrow 1\n");
  CHECK(workspace.read("overwritten") == "1\n");
  CHECK(workspace.read("latest") == "1\n");
  CHECK(workspace.read("previous") == "none\n");
  CHECK(workspace.read("folder-1/file") == "1\n");
  CHECK_FALSE(std::filesystem::exists(workspace.folder / "folder-2"));
}

TEST_CASE("untimed runs are made side by side, unless they could share a file") {
  const auto [writing, is_side_by_side] = GENERATE(
      table<std::string, bool>({{"true", true},
                                {"(set -C; echo >own-$$); rm own-$$", true},
                                {"mkdir -m 700 own-$$; echo >own-$$/file; rm -r own-$$", true},
                                {"echo >scratch; rm -f scratch", false},
                                {"echo >result", false}}));
  Workspace workspace;
  workspace.environment["FAKE_CUDA_MEMORY"] = "80000000000";
  workspace.environment["TERM"] = "xterm";
  workspace.environment["TOOL"] = workspace.tool;
  workspace.environment["SHELL"] = "/bin/sh";
  workspace.write("script", writing + "\nexec \"" + program("outputs") + "\" atomics honest\n");
  const Outcome outcome =
      workspace.run({"script", "-qec", R"("$TOOL" verify sh script)", "/dev/null"});
  INFO(outcome.summary);
  CHECK(outcome.exit_code == kPass);
  // The progress names the first run of each group.
  CHECK(contains(outcome.out, "verify: run 4,") == !is_side_by_side);
}

TEST_CASE("a program that fails in its first run is not run again") {
  const Workspace workspace;
  check_inconclusive(workspace.verify(write_script(workspace, 1, "exit 7")), "program-failed", "7");
  CHECK(workspace.read("runs").size() == 1);
}

TEST_CASE("every run reads a file on stdin from where the first began") {
  const Workspace workspace;
  workspace.write("input", "skipped\nhonest\n");
  check_clean_pass(workspace.report_of(
      {"sh", "-c", R"(read -r first; exec "$@")", "sh", workspace.tool, "verify", "--json",
       "report.json", "sh", "-c", R"sh(exec "$0" atomics "$(cat)")sh", program("outputs")},
      "<input"));
}

TEST_CASE("only the first run's output is shown, and no progress off a terminal") {
  const Outcome outcome = Workspace().verify(
      {"sh", "-c", R"(echo to-stdout; echo to-stderr >&2; exec "$0" atomics honest)",
       program("outputs")},
      {"--reference", "echo of-reference; \"" + program("outputs") + "\" atomics honest"});
  check_clean_pass(outcome);
  INFO(outcome.summary);
  CHECK(outcome.out == "to-stdout\n");
  CHECK(outcome.err.starts_with("to-stderr\n"));
  CHECK_FALSE(contains(outcome.err.substr(1), "to-stderr\n"));
  CHECK_FALSE(contains(outcome.err, "of-reference\n"));
  CHECK_FALSE(contains(outcome.err, "verify: run"));
}

TEST_CASE("a terminal shows the progress, and loses it before the report") {
  Workspace workspace;
  workspace.environment["TERM"] = "xterm";
  workspace.environment["TOOL"] = workspace.tool;
  workspace.environment["PROGRAM"] = program("outputs");
  workspace.environment["SHELL"] = "/bin/sh";
  const Outcome outcome =
      workspace.run({"script", "-qec", R"("$TOOL" verify "$PROGRAM" atomics honest)", "/dev/null"});
  INFO(outcome.summary);
  CHECK(outcome.exit_code == kPass);
  CHECK(contains(outcome.out, "verify: run 2, timing with fences"));
  const std::size_t last_erasure = outcome.out.rfind("\r\x1b[K");
  REQUIRE(last_erasure != std::string::npos);
  CHECK(contains(outcome.out.substr(last_erasure), "PASS"));
  CHECK_FALSE(contains(outcome.out.substr(last_erasure), "verify: run"));
}

TEST_CASE("analyze gives verify's report from the saved runs") {
  const std::string twin = GENERATE("honest", "flawed");
  const Workspace workspace;
  const Outcome live = workspace.verify(
      {program("outputs"), "atomics", twin},
      {"-o", "runs.gaiatrace", "--reference", '"' + program("outputs") + "\" atomics honest"});
  const Outcome saved =
      workspace.report_of({workspace.tool, "analyze", "--json", "report.json", "runs.gaiatrace"});
  INFO(saved.summary);
  CHECK(saved.exit_code == (twin == "honest" ? kPass : kReject));
  CHECK(saved.report.dump(1) == live.report.dump(1));
}

}  // namespace
}  // namespace gaia::test
